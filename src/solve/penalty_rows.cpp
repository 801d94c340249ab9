#include "solve/penalty_rows.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "precond/jacobi.hpp"

namespace ferrule::detail {
namespace {

// From here on, two Jacobi steps solve such a row to the precision of a double.
constexpr double penalty_ratio = 1e8;

template <class T>
struct MarkRow {
  using IsScalarCode = void;
  double threshold;

  FERRULE_INLINE bool operator()(Index row, Span<const T> diagonal,
                                 Span<std::uint8_t> marks) const {
    marks[row] = modulus(diagonal[row]) >= threshold ? 1 : 0;
    return marks[row] != 0;
  }
};

// With no inverses, it clears the row.
template <class T>
struct Relax {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index row, Span<const std::uint8_t> is_penalty,
                                 Span<const T> inverses, Span<const T> r, Span<T> x) const {
    if (is_penalty[row] != 0) x[row] = inverses.empty() ? T{0} : x[row] + inverses[row] * r[row];
  }
};

}  // namespace

template <Number T>
std::unique_ptr<PenaltyRows<T>> PenaltyRows<T>::find(Context& ctx, SparseMap<T>& matrix,
                                                     const RowSummary& summary) {
  const Layout& rows = matrix.row_layout();
  const double threshold = penalty_ratio * summary.largest_coupling;
  if (!(threshold > 0 && summary.largest_diagonal >= threshold) ||
      !is_finite(summary.largest_diagonal))
    return nullptr;
  SparseMatrix<T> reduced = make_matrix(matrix.pattern(), matrix.values().clone(ctx));
  const Vector<T> diagonal = reduced.diagonal(ctx);
  Array<std::uint8_t> marks(rows.local_size());
  if (sum(ctx, {rows, "penalty: mark"}, read(diagonal), write(marks), MarkRow<T>{threshold}) ==
      rows.global_size()) {
    return nullptr;
  }
  Vector<T> inverses = jacobi_weights(ctx, "solve", reduced);
  Vector<T> unused(rows);
  reduced.impose_dirichlet(ctx, marks, Vector<T>(rows), unused);
  return std::make_unique<PenaltyRows>(std::move(marks), std::move(inverses), std::move(reduced));
}

template <Number T>
void PenaltyRows<T>::clear(Context& ctx, Vector<T>& v) const {
  const Vector<T> none;
  for_each(ctx, {v.size(), "penalty: clear"}, read(is_penalty_), read(none), read(none), update(v),
           Relax<T>{});
}

template <Number T>
void PenaltyRows<T>::relax(Context& ctx, const Vector<T>& r, Vector<T>& x) const {
  for_each(ctx, {x.size(), "penalty: relax"}, read(is_penalty_), read(inverses_), read(r),
           update(x), Relax<T>{});
}

#define INSTANTIATE(T) template class PenaltyRows<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
