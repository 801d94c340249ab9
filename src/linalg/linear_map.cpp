// The unfused forms of a map's operations.

#include "linalg/linear_map.hpp"

#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "linalg/product_update.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct UpdateFromProduct {
  using IsScalarCode = void;
  typename ProductUpdate<T>::Kernel then;

  FERRULE_INLINE void operator()(Index i, Span<const T> product,
                                 const typename ProductUpdate<T>::Inputs& inputs, Span<T> y) const {
    then(i, product[i], inputs, y);
  }
};

template <class T>
struct Conjugate {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index i, Span<const T> x, Span<T> y) const { y[i] = conj(x[i]); }
};

}  // namespace

template <Number T>
T LinearMap<T>::apply_dot(Context& ctx, const Vector<T>& x, Vector<T>* y, const Vector<T>& w,
                          const DotTarget<T>& target) {
  Vector<T> temporary = [&] {
    const SetUpScope set_up(ctx);
    return y != nullptr ? Vector<T>() : Vector<T>(row_layout());
  }();
  Vector<T>& product = y != nullptr ? *y : temporary;
  apply(ctx, x, product);
  return dot_to_target(ctx, dot_range(product), product, w, target);
}

template <Number T>
void LinearMap<T>::apply_update(Context& ctx, const Vector<T>& x, Vector<T>& y,
                                const ProductUpdate<T>& update, Vector<T>& scratch) {
  apply(ctx, x, scratch);
  update_from_product(ctx, y.size(), scratch, x, update, update.output(y));
}

template <class T>
void update_from_product(Context& ctx, Interval rows, const Vector<T>& product, const Vector<T>& x,
                         const ProductUpdate<T>& update, const Access<T>& y) {
  for_each(ctx, Range(rows, "update").flops(7 * rows.size()), read(product), update.inputs(x), y,
           UpdateFromProduct<T>{update.kernel()});
}

template <class T>
void conjugate(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  if constexpr (is_complex<T>) {
    for_each(ctx, {x.size(), "conjugate"}, read(x), write(y), Conjugate<T>{});
  } else if (&x != &y) {
    copy(ctx, x, y);
  }
}

#define INSTANTIATE(T)                                                                      \
  template class LinearMap<T>;                                                              \
  template void update_from_product(Context&, Interval, const Vector<T>&, const Vector<T>&, \
                                    const ProductUpdate<T>&, const Access<T>&);             \
  template void conjugate(Context&, const Vector<T>&, Vector<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
