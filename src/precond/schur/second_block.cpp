#include "precond/schur/second_block.hpp"

#include <ferrule/parallel/extremes.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/several_sums.hpp"

namespace ferrule::detail {
namespace {

// Of the zeros, and of the negative entries.
template <class T>
struct CountKinds {
  using IsScalarCode = void;

  FERRULE_INLINE Both<Index> operator()(Index row, Span<const T> diagonal) const {
    return {diagonal[row] == T{0} ? 1 : 0, real(diagonal[row]) < 0 ? 1 : 0};
  }
};

template <class T>
struct FieldOfRow {
  using IsScalarCode = void;
  bool takes_only_zeros;

  FERRULE_INLINE double operator()(Index row, Span<const T> diagonal,
                                   Span<const double> fields) const {
    return takes_only_zeros && diagonal[row] != T{0} ? -1 : fields[row];
  }
};

template <class T>
struct MarkSecond {
  using IsScalarCode = void;
  double field;
  Real<T> sign;  // or zero

  FERRULE_INLINE bool operator()(Index row, Span<const T> diagonal, Span<const double> fields,
                                 Span<std::uint8_t> marks) const {
    marks[row] = diagonal[row] == T{0} || sign * real(diagonal[row]) > 0 ||
                 (!fields.empty() && fields[row] == field);
    return marks[row] != 0;
  }
};

}  // namespace

// A field that has zeros on its diagonal is a multiplier, even if it is not the highest.
template <class T>
MarkedRows find_second_block(Context& ctx, const SparseMatrix<T>& a, const Hints<T>& hints) {
  const Layout& rows = a.row_layout();
  const Vector<T> diagonal = a.diagonal(ctx);
  const auto [zeros, negatives] = sum(ctx, {rows, "schur: count"}, read(diagonal), CountKinds<T>{});
  const auto fields = hints.fields ? read(hints.fields->front()) : no_input<double>();
  MarkSecond<T> mark{};
  if (hints.fields) {
    mark.field = max(ctx, {rows, "schur: field"}, read(diagonal), fields, FieldOfRow<T>{zeros > 0});
  } else if (zeros == 0) {
    mark.sign = 2 * negatives > rows.global_size() ? 1 : -1;
  }
  MarkedRows second{Marks(rows.local_size())};
  second.count = sum(ctx, {rows, "schur: mark"}, read(diagonal), fields, write(second.marks), mark);
  return second;
}

#define INSTANTIATE(T) \
  template MarkedRows find_second_block(Context&, const SparseMatrix<T>&, const Hints<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
