#include "solve/first_choices.hpp"

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// From here, a few iterations with Jacobi would show nothing that the entries do not.
constexpr Index fewest_rows_for_multigrid_first = 200'000;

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

}  // namespace

template <class T>
MultigridOutlook outlook_for_multigrid(Context& ctx, Problem<T>& problem, int block_size,
                                       bool has_near_null_space) {
  const SparseMap<T>* matrix = map_of(problem.reduced()).as_sparse();
  if (matrix == nullptr || is_distributed(problem.layout()) ||
      problem.rows() % larger(block_size, 1) != 0 || !problem.may_be_definite(ctx) ||
      !problem.is_hermitian(ctx)) {
    return MultigridOutlook::none;
  }
  const auto [opposed, others] = weigh_couplings(ctx, *matrix);
  // Jacobi takes about 4 / row_sum iterations, and multigrid the time of about 400. Where rows sum
  // to well below zero, the matrix is indefinite.
  const double row_sum = 1 - (opposed - others);
  const bool is_like_diffusion = others <= 0.1 * opposed && row_sum < 0.01 && row_sum > -1e-4;
  const bool is_stiff = opposed + others > 0.98;
  const bool is_informed = block_size > 1 || has_near_null_space;
  if (is_informed ? is_stiff : is_like_diffusion) return MultigridOutlook::good;
  // Elements of a higher order have more couplings of the other sign. Systems of equations have
  // still more, and need a hint.
  const bool is_like_higher_order = others <= 0.3 * opposed && row_sum < 0.15 && row_sum > -1e-4;
  return is_like_higher_order ? MultigridOutlook::doubtful : MultigridOutlook::none;
}

template <class T>
Precond choose_preconditioner(Context& ctx, Problem<T>& problem, int block_size,
                              bool has_near_null_space) {
  if (!problem.has_diagonal(ctx)) return Precond::none;
  const bool takes_multigrid = problem.rows() >= fewest_rows_for_multigrid_first &&
                               outlook_for_multigrid(ctx, problem, block_size,
                                                     has_near_null_space) == MultigridOutlook::good;
  return takes_multigrid ? Precond::amg : Precond::jacobi;
}

template <class T>
MethodChoice choose_methods(Context& ctx, Problem<T>& problem, Precond precond,
                            const std::optional<Operator<T>>& m) {
  using enum Method;
  // GMRES makes up for pivots that were replaced, and for factors of other values.
  if (is_factorisation(precond, m)) return {{refinement, gmres}, "A is factored"};
  const OperatorTraits traits =
      m ? traits_of_preconditioner(ctx, map_of(*m), problem.is_hermitian(ctx))
        : OperatorTraits{.hermitian = precond != Precond::ilu || problem.may_be_definite(ctx)};
  if (!traits.linear) return {{gmres}, "the preconditioner is not linear"};
  if (!problem.is_hermitian(ctx)) return {{bicgstab, gmres}, "A is not Hermitian"};
  if (!traits.hermitian) return {{bicgstab, gmres}, "the preconditioner is not Hermitian"};
  if (!problem.may_be_definite(ctx))
    return {{minres, bicgstab, gmres}, "A is Hermitian, but not definite"};
  return {{cg, minres, bicgstab, gmres}, "A is Hermitian, and may be definite"};
}

#define INSTANTIATE(T)                                                               \
  template MultigridOutlook outlook_for_multigrid(Context&, Problem<T>&, int, bool); \
  template Precond choose_preconditioner(Context&, Problem<T>&, int, bool);          \
  template MethodChoice choose_methods(Context&, Problem<T>&, Precond,               \
                                       const std::optional<Operator<T>>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
