#include "precond/multigrid/row_balance.hpp"

#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// Over the diagonal entry, in the mean. Convection leaves far less.
constexpr double harmless_imbalance = 0.03;
// What they leave varies smoothly, which does little harm.
constexpr int sweeps = 24;

// A damped Jacobi step on Aᴴ·w = conj(A·1) ∘ w. It gives the imbalance before the step.
template <class T>
struct RelaxWeight {
  using IsScalarCode = void;

  FERRULE_INLINE double operator()(Index i, Span<const T> diagonal, Span<const T> row_sums,
                                   Span<const T> column_sums, Span<T> weights) const {
    const Real<T> weight = real(weights[i]);
    const Real<T> excess = real((conj(column_sums[i]) / weight - row_sums[i]) / diagonal[i]);
    if (!is_finite(excess)) return 0;
    weights[i] = T{weight * larger(Real<T>(0.25), 1 - Real<T>(0.7) * excess)};
    return smaller<double>(magnitude(excess), 1);
  }
};

}  // namespace

template <class T>
std::optional<Diagonal<T>> balance_rows(Context& ctx, const SparseMatrix<T>& a) {
  const Layout& layout = a.row_layout();
  Vector<T> weights = ones<T>(ctx, layout);
  const Vector<T> row_sums = times(ctx, a, weights);
  const Vector<T> diagonal = a.diagonal(ctx);
  Vector<T> column_sums(layout);
  const auto sweep = [&] {
    a.apply_adjoint(ctx, weights, column_sums);
    return sum(ctx, {layout, "multigrid: balance"}, read(diagonal), read(row_sums),
               read(column_sums), update(weights), RelaxWeight<T>{});
  };
  const double first = sweep();
  if (first <= harmless_imbalance * static_cast<double>(a.rows())) return std::nullopt;
  double last = first;
  for (int k = 1; k < sweeps; ++k) last = sweep();
  // In a system of equations, there may be no such factors.
  if (last > first / 4) return std::nullopt;
  return Diagonal<T>(std::move(weights));
}

#define INSTANTIATE(T) \
  template std::optional<Diagonal<T>> balance_rows(Context&, const SparseMatrix<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
