#include <ferrule/linalg/vector.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"

namespace ferrule {
namespace {

// A complex product with one would turn an infinite part into NaN.
template <class T>
FERRULE_INLINE T times(T factor, T x) {
  return is_complex<T> && factor == T{1} ? x : factor * x;
}

template <class T>
struct Fill {
  T value;
  FERRULE_INLINE void operator()(Index i, Span<T> x) const { x[i] = value; }
};

// Adding −0 changes no bit, so one kernel copies, scales and shifts.
template <class T>
struct Affine {
  T factor;
  T offset = -T{0};
  FERRULE_INLINE void operator()(Index i, Span<const T> x, Span<T> y) const {
    y[i] = times(factor, x[i]) + offset;
  }
};

template <class T>
struct Combine {
  T a;
  T b;
  FERRULE_INLINE void operator()(Index i, Span<const T> x, Span<const T> y, Span<T> w) const {
    w[i] = times(a, x[i]) + times(b, y[i]);
  }
};

template <class T>
struct AddScaled {
  FERRULE_INLINE void operator()(Index i, T a, Span<const T> scaled, Span<const T> other,
                                 Span<T> y) const {
    y[i] = times(a, scaled[i]) + other[i];
  }
};

template <class T>
struct Pointwise {
  bool divide;
  FERRULE_INLINE void operator()(Index i, Span<const T> x, Span<const T> y, Span<T> w) const {
    w[i] = divide ? x[i] / y[i] : x[i] * y[i];
  }
};

template <class T>
void map_one(Context& ctx, const char* name, const Vector<T>& x, Vector<T>& y, Affine<T> kernel) {
  detail::require_layout(name, x.layout(), y.layout());
  for_each(ctx, {x.layout(), name}, read(x), write(y), kernel);
}

template <class T, class Kernel>
void map_two(Context& ctx, const char* name, const Vector<T>& x, const Vector<T>& y, Vector<T>& w,
             Kernel kernel) {
  detail::require_layout(name, x.layout(), y.layout());
  detail::require_layout(name, x.layout(), w.layout());
  for_each(ctx, {x.layout(), name}, read(x), read(y), write(w), kernel);
}

}  // namespace

using detail::Given;

template <class T>
void fill(Context& ctx, Vector<T>& x, Given<T> value) {
  for_each(ctx, {x.layout(), "fill"}, write(x), Fill<T>{value});
}

template <class T>
void copy(Context& ctx, const Vector<T>& x, Vector<T>& y) {
  map_one(ctx, "copy", x, y, Affine<T>{1});
}

template <class T>
void scale(Context& ctx, Given<T> a, Vector<T>& x) {
  map_one(ctx, "scale", x, x, Affine<T>{a});
}

template <class T>
void shift(Context& ctx, Given<T> a, Vector<T>& x) {
  map_one(ctx, "shift", x, x, Affine<T>{1, a});
}

template <class T>
void axpy(Context& ctx, Given<T> a, const Vector<T>& x, Vector<T>& y) {
  map_two(ctx, "axpy", x, y, y, Combine<T>{a, 1});
}

template <class T>
void aypx(Context& ctx, Given<T> a, const Vector<T>& x, Vector<T>& y) {
  map_two(ctx, "aypx", x, y, y, Combine<T>{1, a});
}

template <class T>
void detail::add_scaled(Context& ctx, const Scalar<T>& a, const Vector<T>& x, Vector<T>& y,
                        bool scales_y) {
  const char* name = scales_y ? "aypx" : "axpy";
  require_layout(name, x.layout(), y.layout());
  for_each(ctx, {x.layout(), name}, read(a), read(scales_y ? y : x), read(scales_y ? x : y),
           write(y), AddScaled<T>{});
}

template <class T>
void axpby(Context& ctx, Given<T> a, const Vector<T>& x, Given<T> b, Vector<T>& y) {
  map_two(ctx, "axpby", x, y, y, Combine<T>{a, b});
}

template <class T>
void waxpby(Context& ctx, Given<T> a, const Vector<T>& x, Given<T> b, const Vector<T>& y,
            Vector<T>& w) {
  map_two(ctx, "waxpby", x, y, w, Combine<T>{a, b});
}

template <class T>
void pointwise_multiply(Context& ctx, const Vector<T>& x, const Vector<T>& y, Vector<T>& w) {
  map_two(ctx, "pointwise_multiply", x, y, w, Pointwise<T>{false});
}

template <class T>
void pointwise_divide(Context& ctx, const Vector<T>& x, const Vector<T>& y, Vector<T>& w) {
  map_two(ctx, "pointwise_divide", x, y, w, Pointwise<T>{true});
}

#define INSTANTIATE(T)                                                                        \
  template void fill(Context&, Vector<T>&, T);                                                \
  template void copy(Context&, const Vector<T>&, Vector<T>&);                                 \
  template void scale(Context&, T, Vector<T>&);                                               \
  template void shift(Context&, T, Vector<T>&);                                               \
  template void axpy(Context&, T, const Vector<T>&, Vector<T>&);                              \
  template void aypx(Context&, T, const Vector<T>&, Vector<T>&);                              \
  template void detail::add_scaled(Context&, const Scalar<T>&, const Vector<T>&, Vector<T>&,  \
                                   bool);                                                     \
  template void axpby(Context&, T, const Vector<T>&, T, Vector<T>&);                          \
  template void waxpby(Context&, T, const Vector<T>&, T, const Vector<T>&, Vector<T>&);       \
  template void pointwise_multiply(Context&, const Vector<T>&, const Vector<T>&, Vector<T>&); \
  template void pointwise_divide(Context&, const Vector<T>&, const Vector<T>&, Vector<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
