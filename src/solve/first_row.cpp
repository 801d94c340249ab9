#include "solve/first_row.hpp"

#include <ferrule/parallel/extremes.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {
namespace {

enum class Fault : std::uint8_t { not_finite, empty };

// With no offsets, each row is one value.
template <class T>
struct FindFault {
  using IsScalarCode = void;
  Fault fault;
  Index first;

  FERRULE_INLINE Index operator()(Index row, Span<const Index> offsets,
                                  Span<const T> values) const {
    bool is_all_finite = true;
    bool is_all_zero = true;
    const Index end = offsets.empty() ? row + 1 : offsets[row + 1];
    for (Index entry = offsets.empty() ? row : offsets[row]; entry < end; ++entry) {
      is_all_finite &= is_finite(values[entry]);
      is_all_zero &= values[entry] == T{0};
    }
    return (fault == Fault::empty ? is_all_zero : !is_all_finite) ? first + row : no_index;
  }
};

template <class T>
Index find(Context& ctx, Fault fault, const Layout& rows, const Array<Index>& offsets,
           const Array<T>& values) {
  return reduce(ctx, {rows, "solve: find row"}, Reduction{no_index, KeepExtreme<false>{}},
                read(offsets), read(values), FindFault<T>{fault, rows.first()});
}

}  // namespace

template <class T>
Index first_not_finite(Context& ctx, const Vector<T>& x) {
  return find<T>(ctx, Fault::not_finite, x.layout(), {}, x);
}

template <class T>
Index first_row_not_finite(Context& ctx, const SparseMap<T>& a) {
  return find<T>(ctx, Fault::not_finite, a.row_layout(), a.pattern()->offsets, a.values());
}

template <class T>
Index first_empty_row(Context& ctx, const SparseMap<T>& a) {
  return find<T>(ctx, Fault::empty, a.row_layout(), a.pattern()->offsets, a.values());
}

#define INSTANTIATE(T)                                                \
  template Index first_not_finite(Context&, const Vector<T>&);        \
  template Index first_row_not_finite(Context&, const SparseMap<T>&); \
  template Index first_empty_row(Context&, const SparseMap<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
