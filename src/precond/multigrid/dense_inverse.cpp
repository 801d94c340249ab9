#include "precond/multigrid/dense_inverse.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/csr_matrix.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct Expand {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index entry, const PatternView& pattern, Span<const T> values,
                                 Span<Index> offsets, Span<Column> columns, Span<T> dense) const {
    const Index row = entry / pattern.rows();
    const Index column = entry % pattern.rows();
    columns[entry] = static_cast<Column>(column);
    dense[entry] = pattern.value_at(values, row, column);
    if (column == 0) offsets[row + 1] = entry + pattern.rows();
  }
};

// As an argument, it divides once for many items.
template <class T>
struct Pivot {
  Span<const T> entries;
  Index size;
  Index k;
  T inverse;

  FERRULE_INLINE Pivot(Span<const T> before, Span<const T> diagonal, Index step)
      : entries(before), size(diagonal.size()), k(step) {
    // The products that made a coarse matrix leave far more rounding than one operation would.
    constexpr auto vanishing = static_cast<Real<T>>(sizeof(Real<T>) == 4 ? 1e-4 : 1e-10);
    T pivot = entries.data()[k * size + k];
    const T first = diagonal.data()[k];
    if (!(modulus(pivot) > vanishing * modulus(first))) pivot = first;
    inverse = pivot == T{0} ? T{1} : T{1} / pivot;
  }
};

// Step k of Gauss-Jordan elimination, after which column k holds a column of the inverse.
template <class T>
struct Eliminate {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, Index column, const Pivot<T>& pivot,
                                 Span<T> after) const {
    const auto& [before, size, k, inverse] = pivot;
    const T in_pivot_row = (column == k ? T{1} : before[k * size + column]) * inverse;
    const T own = column == k ? T{0} : before[row * size + column];
    after[row * size + column] =
        row == k ? in_pivot_row : own - before[row * size + k] * in_pivot_row;
  }
};

}  // namespace

template <class T>
Operator<T> make_dense_inverse(Context& ctx, SparseMap<T>& a) {
  const Index size = a.rows();
  auto pattern = std::make_shared<Pattern>(Pattern{
      size, size, Array<Index>(size + 1), Array<Column>(size * size), a.pattern()->distribution});
  Vector<T> entries(size * size);
  for_each(ctx, {entries.size(), "dense: expand"}, a.pattern()->view(), read(a.values()),
           update(pattern->offsets), write(pattern->columns), write(entries), Expand<T>{});
  const Vector<T> diagonal = a.diagonal(ctx).value_or(Vector<T>());
  Vector<T> next(entries.size());
  for (Index k = 0; k < size; ++k) {
    for_each(ctx, {Box(size, size), "dense: eliminate"},
             bundle<Pivot<T>>(read(entries), read(diagonal), by_value(k)), write(next),
             Eliminate<T>{});
    std::swap(entries, next);
  }
  if (suits_csr(ctx, *pattern)) return csr_matrix<T>(std::move(pattern), std::move(entries));
  const SparseMatrix<T> inverse = make_matrix<T>(std::move(pattern), std::move(entries));
  sparse_of(inverse).prepare(ctx);
  return inverse;
}

#define INSTANTIATE(T) template Operator<T> make_dense_inverse(Context&, SparseMap<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
