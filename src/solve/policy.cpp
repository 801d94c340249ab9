#include "solve/policy.hpp"

#include "linalg/number_types.hpp"
#include "precond/kind.hpp"

namespace ferrule::detail {
namespace {

// Below this, Jacobi is done before multigrid has been set up.
constexpr Index fewest_multigrid_rows = 200'000;

// Over several ranks multigrid depends on the split, and so runs only when it is asked for.
template <class T>
bool multigrid_pays(Context& ctx, Problem<T>& problem, int block_size, bool has_near_null_space) {
  const SparseMap<T>* matrix = map_of(problem.reduced()).as_sparse();
  if (matrix == nullptr || is_distributed(problem.layout()) ||
      problem.rows() < fewest_multigrid_rows || problem.rows() % larger(block_size, 1) != 0 ||
      !problem.may_be_definite(ctx)) {
    return false;
  }
  const auto [opposed, others] = weigh_couplings(ctx, *matrix);
  // Jacobi takes about 4 / row_sum iterations, and multigrid the time of about 400. Where rows sum
  // to well below zero, the matrix is indefinite.
  const double row_sum = 1 - (opposed - others);
  const bool is_like_diffusion = others <= 0.1 * opposed && row_sum < 0.01 && row_sum > -1e-4;
  const bool is_stiff = opposed + others > 0.98;
  const bool is_informed = block_size > 1 || has_near_null_space;
  return (is_informed ? is_stiff : is_like_diffusion) && problem.is_hermitian(ctx);
}

// Many users do not declare that a function is Hermitian, or that it is not linear. So where that
// decides whether CG runs, it is tried out.
template <class T>
OperatorTraits traits_of_preconditioner(Context& ctx, LinearMap<T>& m, bool decides_on_cg) {
  OperatorTraits traits = m.declared_traits();
  if (!decides_on_cg || !traits.linear || traits.hermitian) return traits;
  traits.hermitian = m.is_hermitian(ctx) || seems_hermitian(ctx, m);
  traits.linear = traits.hermitian || seems_linear(ctx, m);
  return traits;
}

template <class T>
std::vector<Method> choose_methods(Context& ctx, Problem<T>& problem,
                                   const std::optional<Operator<T>>& m) {
  const OperatorTraits traits =
      m ? traits_of_preconditioner(ctx, map_of(*m), problem.is_hermitian(ctx))
        : OperatorTraits{.hermitian = true};
  if (!traits.linear) return {Method::gmres};
  if (!traits.hermitian || !problem.is_hermitian(ctx)) return {Method::bicgstab, Method::gmres};
  if (!problem.may_be_definite(ctx)) return {Method::minres, Method::bicgstab, Method::gmres};
  return {Method::cg, Method::minres, Method::bicgstab, Method::gmres};
}

// Iterations go on until they have cost as much as a factorisation would, so that neither choice
// loses more than a factor of about two. Until an analysis says better, the matrix is taken for a
// mesh in three dimensions, whose flops grow as the square of its rows.
template <class T>
void allow_factoring(Plan& plan, Problem<T>& problem) {
  const SparseMap<T>* matrix = map_of(problem.reduced()).as_sparse();
  if (matrix == nullptr) return;
  const Pattern& pattern = *matrix->pattern();
  const Index entries = pattern.distribution ? pattern.distribution->nnz : pattern.nnz();
  // Each rank would hold a copy.
  constexpr Index most_gathered_entries = 50'000'000;
  if (pattern.distribution && entries > most_gathered_entries) return;
  constexpr Index analysis_iterations = 200;
  constexpr double flops_per_entry_read = 25;
  plan.may_factor = true;
  plan.factoring_iterations = analysis_iterations + problem.rows() / 80;
  plan.iteration_flops = flops_per_entry_read * static_cast<double>(entries + 10 * problem.rows());
}

}  // namespace

template <class T>
Precond choose_preconditioner(Context& ctx, Problem<T>& problem, int block_size,
                              bool has_near_null_space) {
  if (!problem.has_diagonal(ctx)) return Precond::none;
  return multigrid_pays(ctx, problem, block_size, has_near_null_space) ? Precond::amg
                                                                       : Precond::jacobi;
}

template <class T>
Plan make_plan(Context& ctx, Problem<T>& problem, const std::optional<Operator<T>>& m,
               const SolveOptions& options, bool has_near_null_space) {
  Plan plan;
  Precond precond = options.precond;
  if (m) {
    precond = Precond::user;
    plan.trusts_preconditioner = map_of(*m).declared_traits().hermitian;
  } else if (precond == Precond::automatic) {
    precond = choose_preconditioner(ctx, problem, options.block_size, has_near_null_space);
    plan.tries_multigrid = precond == Precond::amg;
    if (plan.tries_multigrid) precond = Precond::jacobi;
  }
  const bool chooses = options.method == Method::automatic;
  // GMRES refines a factorisation of any kind, and makes up for pivots that were replaced.
  const PreconditionerReport* report = m ? report_of(*m) : nullptr;
  const bool refines =
      precond == Precond::direct || (report != nullptr && report->name == "direct");
  for (const Method method : !chooses  ? std::vector{options.method}
                             : refines ? std::vector{factoring_step.method}
                                       : choose_methods(ctx, problem, m))
    plan.steps.push_back({method, precond});
  if (plan.tries_multigrid) plan.steps.front().precond = Precond::amg;
  // With no tolerance, the user has asked for iterations.
  if (chooses && !m && options.precond == Precond::automatic && options.rtol + options.atol > 0)
    allow_factoring(plan, problem);
  return plan;
}

#define INSTANTIATE(T)                                                              \
  template Precond choose_preconditioner(Context&, Problem<T>&, int, bool);         \
  template Plan make_plan(Context&, Problem<T>&, const std::optional<Operator<T>>&, \
                          const SolveOptions&, bool);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
