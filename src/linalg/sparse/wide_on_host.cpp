// A CPU's product with interleaved vectors. An item takes a whole row, so that each entry is read
// once and the columns' additions overlap.

#include <cstring>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/interleaved.hpp"
#include "linalg/sparse/host_vectors.hpp"
#include "linalg/sparse/row_order.hpp"
#include "linalg/sparse/wide_matrix.hpp"

namespace ferrule::detail {
namespace {

template <class T, int Quads>
struct MultiplyWideRow {
  using IsScalarCode = void;
  using Update = ProductUpdate<T>;
  static constexpr int width = Quads * quad_size;
  static constexpr int lanes =
      width * sizeof(T) % widest_vector == 0 ? widest_vector / sizeof(T) : 16 / sizeof(T);
  static constexpr int registers = width / lanes;
  using Register = VectorOf<T, lanes>;
  typename Update::Kernel then;

  struct Sums {
    Register of[registers];

    FERRULE_FORCE_INLINE void operator+=(const Sums& other) {
#pragma GCC unroll 8
      for (int k = 0; k < registers; ++k) of[k] += other.of[k];
    }
  };

  FERRULE_FORCE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                       const typename Update::Inputs& inputs, Span<T> y) const {
    const auto segment = FERRULE_INLINED_LAMBDA(Index entry, Index end) {
      Sums total{};
      for (; entry < end; ++entry) {
        const T* x = inputs.x.data() + Index{pattern.columns[entry]} * width;
#pragma GCC unroll 8
        for (int k = 0; k < registers; ++k) {
          Register factors;
          std::memcpy(&factors, x + k * lanes, sizeof factors);
          total.of[k] += values[entry] * factors;
        }
      }
      return total;
    };
    const Sums sums = sum_by_segments(pattern.begin(row), pattern.end(row), segment,
                                      [](bool has_more) { return has_more; });
    T products[width];
#pragma GCC unroll 8
    for (int k = 0; k < registers; ++k) {
      const Register sum = sums.of[k];
      std::memcpy(products + k * lanes, &sum, sizeof sum);
    }
    // With the kind known, the loop has no branch. Unrolled, g++ would not vectorise it.
    const auto update = FERRULE_INLINED_LAMBDA(UpdateKind kind) {
      const typename Update::Kernel known{kind, then.gain, then.own};
      FERRULE_INDEPENDENT_ITEMS
#pragma GCC unroll 1
      for (int k = 0; k < width; ++k) known.of_any_kind(row * width + k, products[k], inputs, y);
    };
    switch (then.kind) {
      case UpdateKind::add:
        return update(UpdateKind::add);
      case UpdateKind::residual:
        return update(UpdateKind::residual);
      case UpdateKind::relax:
        return update(UpdateKind::relax);
      case UpdateKind::relax_and_mix:
        return update(UpdateKind::relax_and_mix);
      default:
        return update(UpdateKind::store);
    }
  }
};

}  // namespace

template <class T>
bool multiply_wide_on_host(Context& ctx, const SparseMap<T>& a, int width, const Vector<T>& x,
                           Vector<T>& y, const ProductUpdate<T>& update) {
  const auto multiply = [&]<int Quads>(const MultiplyWideRow<T, Quads>& kernel) {
    for_each(ctx, Range(a.rows(), "wide product").flops(2 * a.values().size() * width),
             a.pattern()->view(), read(a.values()), update.inputs(x), update.output(y), kernel);
    return true;
  };
  switch (width / quad_size) {
    case 2:
      return multiply(MultiplyWideRow<T, 2>{update.kernel()});
    case 3:
      return multiply(MultiplyWideRow<T, 3>{update.kernel()});
    case 4:
      return multiply(MultiplyWideRow<T, 4>{update.kernel()});
    default:
      return false;
  }
}

#define INSTANTIATE(T)                                                                      \
  template bool multiply_wide_on_host(Context&, const SparseMap<T>&, int, const Vector<T>&, \
                                      Vector<T>&, const ProductUpdate<T>&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace ferrule::detail
