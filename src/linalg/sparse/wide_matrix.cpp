#include "linalg/sparse/wide_matrix.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/interleaved.hpp"
#include "linalg/number_types.hpp"
#include "linalg/product_update.hpp"
#include "linalg/sparse/row_order.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct WideRows {
  PatternView pattern;
  Span<const T> values;
  Span<const Quad<T>> x;
  Index quads;  // in a row

  // In the order of a product with one vector.
  FERRULE_INLINE Quad<T> times(Index row, Index quad) const {
    const Index end = pattern.end(row);
    const Index entry = pattern.begin(row);
    if (end - entry <= segment_size) return segment(entry, end, quad);
    return sum_by_segments(
        entry, end, [&](Index from, Index to) { return segment(from, to, quad); },
        [](bool has_more) { return has_more; });
  }

  FERRULE_INLINE Quad<T> segment(Index entry, Index end, Index quad) const {
    // A GPU has this many entries' loads in flight.
    constexpr int depth = FERRULE_DEVICE_PASS && sizeof(T) <= 8 ? 4 : 1;
    Quad<T> total{};
    for (; entry < end; entry += depth) {
      Quad<T> terms[depth];
      FERRULE_UNROLL
      for (int k = 0; k < depth; ++k) {
        const Index at = k == 0 ? entry : smaller(entry + k, end - 1);
        terms[k] = values[at] * x[pattern.columns[at] * quads + quad];
      }
      FERRULE_UNROLL
      for (int k = 0; k < depth; ++k) {
        if (entry + k < end) total += terms[k];
      }
    }
    return total;
  }
};

template <class T>
struct MultiplyQuad {
  using IsScalarCode = void;
  using Update = ProductUpdate<T>;
  typename Update::Kernel then;

  FERRULE_INLINE void operator()(Index row, Index quad, const WideRows<T>& rows,
                                 Span<const Quad<T>> b, Span<const Quad<T>> weights,
                                 Span<Quad<T>> y) const {
    const Index i = row * rows.quads + quad;
    // Summed in `result`, whose address is taken, it would not stay in a CPU's register.
    const Quad<T> product = rows.times(row, quad);
    Quad<T> result = product;
    if (then.kind != UpdateKind::store) {
      // On copies, so that each quad is loaded and stored whole.
      const Quad<T> own_x = weights.empty() ? Quad<T>{} : rows.x[i];
      const Quad<T> own_b = b.empty() ? Quad<T>{} : b[i];
      const Quad<T> own_weights = weights.empty() ? Quad<T>{} : weights[i];
      if (reads_output(then.kind)) result = y[i];
      FERRULE_UNROLL
      for (int k = 0; k < quad_size; ++k) {
        then(k, product.of[k],
             {{own_x.of, quad_size}, {own_b.of, quad_size}, {own_weights.of, quad_size}},
             {result.of, quad_size});
      }
    }
    y[i] = result;
  }
};

template <Number T>
class WideMatrix final : public LinearMap<T> {
 public:
  WideMatrix(SparseMap<T>& matrix, int width)
      : LinearMap<T>(Layout(matrix.rows() * width), Layout(matrix.cols() * width)),
        matrix_(matrix),
        width_(width) {}

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    multiply(ctx, matrix_, x, y, {UpdateKind::store});
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    multiply(ctx, *matrix_.adjoint(ctx), x, y, {UpdateKind::store});
  }
  void apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y, const ProductUpdate<T>& update,
                    Vector<T>& /*scratch*/) override {
    multiply(ctx, matrix_, x, y, update);
  }
  OperatorTraits declared_traits() const override { return {.recordable = true}; }

 private:
  void multiply(Context& ctx, const SparseMap<T>& a, const Vector<T>& x, Vector<T>& y,
                const ProductUpdate<T>& update) const {
    if constexpr (!is_complex<T>) {
      if (ctx.device().kind() == DeviceKind::host &&
          multiply_wide_on_host(ctx, a, width_, x, y, update))
        return;
    }
    const auto input = [](const Vector<T>* vector) {
      return vector != nullptr ? read_as<Quad<T>>(*vector) : no_input<Quad<T>>();
    };
    const Index quads = width_ / quad_size;
    for_each(ctx, Range(Box(a.rows(), quads), "wide product").flops(2 * a.values().size() * width_),
             bundle<WideRows<T>>(a.pattern()->view(), read(a.values()), input(&x), by_value(quads)),
             input(update.b), input(update.weights),
             access_as<Quad<T>>(y, reads_output(update.kind) ? Intent::update : Intent::write),
             MultiplyQuad<T>{update.kernel()});
  }

  SparseMap<T>& matrix_;
  int width_;
};

}  // namespace

template <class T>
Operator<T> wide_matrix(SparseMap<T>& matrix, int width) {
  return make_operator<WideMatrix<T>>(matrix, width);
}

#define INSTANTIATE(T) template Operator<T> wide_matrix(SparseMap<T>&, int);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
