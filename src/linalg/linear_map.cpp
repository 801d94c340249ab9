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
  for_each(ctx, Range(y.size(), "update").flops(7 * y.size()), read(scratch), update.inputs(x),
           update.output(y), UpdateFromProduct<T>{update.kernel()});
}

template <class T>
void conjugate(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  if constexpr (is_complex<T>) {
    for_each(ctx, {x.size(), "conjugate"}, read(x), write(y), Conjugate<T>{});
  } else if (&x != &y) {
    copy(ctx, x, y);
  }
}

#define INSTANTIATE(T)         \
  template class LinearMap<T>; \
  template void conjugate(Context&, const Vector<T>&, Vector<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
