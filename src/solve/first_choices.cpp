#include "solve/first_choices.hpp"

#include "linalg/number_types.hpp"
#include "precond/multigrid/nodes.hpp"
#include "precond/schur/second_block.hpp"

namespace ferrule::detail {
namespace {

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
Outlook outlook_for_multigrid(Context& ctx, Problem<T>& problem, const Hints<T>& hints) {
  if (problem.rows() % larger(hints.block_size, 1) != 0) return {};
  const SparseMap<T>& a = *map_of(problem.reduced()).as_sparse();
  const auto [opposed, others, balanced_rows] = weigh_couplings(ctx, a);
  // Jacobi takes about 4 / row_sum iterations, and multigrid the time of about 400. Where rows sum
  // to well below zero, the matrix is indefinite.
  const double row_sum = 1 - (opposed - others);
  const bool is_balanced = row_sum < 0.01 && row_sum > -1e-4;
  // In three dimensions, the rows at a boundary raise the mean. Elements that are badly shaped or
  // of a higher order have couplings of the other sign, and keep Jacobi slow even so.
  const bool is_large_mesh = problem.rows() >= fewest_large_rows && row_sum > -1e-4 &&
                             balanced_rows > 0.7 && others > 0.01 * opposed &&
                             others <= 0.25 * opposed;
  const bool is_like_diffusion = is_large_mesh || (is_balanced && others <= 0.1 * opposed);
  const bool is_stiff = opposed + others > 0.98 && problem.is_hermitian(ctx);
  const bool has_nodes =
      hints.coordinates && rows_at_each_point(ctx, problem.layout(), *hints.coordinates) > 1;
  const bool is_informed =
      hints.block_size > 1 || hints.near_null_space || hints.fields || has_nodes;
  // Hubs make the set-up dear, and as a rule Jacobi quick.
  if (is_informed ? is_stiff : is_like_diffusion)
    return {Precond::amg, !has_hubs(ctx, *a.pattern())};
  // Elements of a higher order, anisotropy and convection have more couplings of the other sign.
  // Systems of equations have still more, and need a hint.
  const bool may_be_scalar = others <= 0.4 * opposed && row_sum < 0.15 && row_sum > -1e-4;
  return {may_be_scalar || (is_informed && is_balanced) ? Precond::amg : Precond::none, false};
}

template <class T>
Outlook outlook_for_blocks(Problem<T>& problem, const RowSummary& summary, const Hints<T>& hints) {
  const auto [positive, negative] = summary.signs;
  const bool is_saddle_point =
      smaller(positive, negative) == 0 && 2 * summary.zero_diagonals <= problem.rows();
  if (summary.zero_diagonals > 0)
    return is_saddle_point ? Outlook{Precond::schur, true} : Outlook{};
  // A stabilised one has a second block of the other sign.
  return smaller(positive, negative) > 0 && hints.fields ? Outlook{Precond::schur, true}
                                                         : Outlook{};
}

// GMRES would lose the few small eigenvalues of a saddle point at each restart. Its vectors are
// held to about 10 GB.
int restart_for_blocks(Index rows) {
  return static_cast<int>(smaller<Index>(150, 600'000'000 / larger<Index>(rows, 1)));
}

}  // namespace

template <class T>
Outlook outlook_for(Context& ctx, Problem<T>& problem, const Hints<T>& hints) {
  const std::optional<RowSummary>& summary = problem.summary();
  if (!summary) return {};
  if (!problem.may_be_definite(ctx)) {
    const Outlook blocks = outlook_for_blocks(problem, *summary, hints);
    const Index second =
        blocks.is_good ? find_second_block(ctx, share_matrix(problem.reduced()), hints).count : 0;
    return second > 0 && second < problem.rows() ? blocks : Outlook{};
  }
  if (hints.gradient) return {Precond::ams, true};
  return outlook_for_multigrid(ctx, problem, hints);
}

template <class T>
Precond choose_preconditioner(Context& ctx, Problem<T>& problem, const Hints<T>& hints,
                              bool is_method_free) {
  if (!problem.has_diagonal(ctx)) return Precond::none;
  if (problem.rows() < fewest_large_rows) return Precond::jacobi;
  if (!is_method_free && !(problem.may_be_definite(ctx) && problem.is_hermitian(ctx)))
    return Precond::jacobi;
  const Outlook outlook = outlook_for(ctx, problem, hints);
  return outlook.is_good ? outlook.precond : Precond::jacobi;
}

template <class T>
MethodChoice choose_methods(Context& ctx, Problem<T>& problem, Precond precond,
                            const std::optional<Operator<T>>& m) {
  using enum Method;
  // GMRES makes up for pivots that were replaced, and for factors of other values.
  if (is_factorisation(precond, m)) return {{refinement, gmres}, "A is factored"};
  const PreconditionerReport* report = m ? report_of(*m) : nullptr;
  if (precond == Precond::schur ||
      (report != nullptr && report->options.contains("schur.approximation")))
    return {{gmres, bicgstab}, "A has two blocks", restart_for_blocks(problem.rows())};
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

#define INSTANTIATE(T)                                                                  \
  template Outlook outlook_for(Context&, Problem<T>&, const Hints<T>&);                 \
  template Precond choose_preconditioner(Context&, Problem<T>&, const Hints<T>&, bool); \
  template MethodChoice choose_methods(Context&, Problem<T>&, Precond,                  \
                                       const std::optional<Operator<T>>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
