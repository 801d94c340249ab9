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
                             : refines ? std::vector{Method::gmres}
                                       : choose_methods(ctx, problem, m))
    plan.steps.push_back({method, precond});
  if (plan.tries_multigrid) plan.steps.front().precond = Precond::amg;
  return plan;
}

#define INSTANTIATE(T)                                                              \
  template Precond choose_preconditioner(Context&, Problem<T>&, int, bool);         \
  template Plan make_plan(Context&, Problem<T>&, const std::optional<Operator<T>>&, \
                          const SolveOptions&, bool);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
