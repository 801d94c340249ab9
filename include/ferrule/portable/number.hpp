#pragma once

// One spelling for real and complex numbers, with the same bits on every device.

#include <cfloat>
#include <ferrule/portable/complex.hpp>

namespace ferrule {

namespace detail {

template <class T>
struct RealOf {
  using Type = T;
};

template <class R>
struct RealOf<Complex<R>> {
  using Type = R;
};

}  // namespace detail

/// `R` for `Complex<R>`, and otherwise `T` itself.
template <class T>
using Real = typename detail::RealOf<T>::Type;

/// Whether `T` is a `Complex`.
template <class T>
inline constexpr bool is_complex = !std::is_same_v<T, Real<T>>;

/// The types of vectors, matrices and solvers.
template <class T>
concept Number = std::is_same_v<Real<T>, float> || std::is_same_v<Real<T>, double>;

/// The real part.
template <Number T>
FERRULE_INLINE constexpr Real<T> real(T x) {
  if constexpr (is_complex<T>) {
    return x.re;
  } else {
    return x;
  }
}

/// The imaginary part, which is zero for a real number.
template <Number T>
FERRULE_INLINE constexpr Real<T> imag([[maybe_unused]] T x) {
  if constexpr (is_complex<T>) {
    return x.im;
  } else {
    return 0;
  }
}

/// The complex conjugate, in the same type.
template <Number T>
FERRULE_INLINE constexpr T conj(T x) {
  if constexpr (is_complex<T>) {
    return {x.re, -x.im};
  } else {
    return x;
  }
}

/// |x|², with no guard against overflow.
template <Number T>
FERRULE_INLINE constexpr Real<T> abs_squared(T x) {
  if constexpr (is_complex<T>) {
    return detail::rounded_product(x.re, x.re) + detail::rounded_product(x.im, x.im);
  } else {
    return x * x;
  }
}

namespace detail {

template <class R>
struct Limits {
  static constexpr bool single = std::is_same_v<R, float>;
  static constexpr R epsilon = single ? FLT_EPSILON : DBL_EPSILON;
  static constexpr R smallest = single ? FLT_MIN : DBL_MIN;
  static constexpr R largest = single ? FLT_MAX : DBL_MAX;
  static constexpr R infinity = static_cast<R>(__builtin_huge_val());
};

template <class R>
FERRULE_INLINE R square_root(R x) {
  if constexpr (std::is_same_v<R, float>) {
    return __builtin_sqrtf(x);
  } else {
    return __builtin_sqrt(x);
  }
}

}  // namespace detail

/// Whether no part is infinite or NaN.
template <Number T>
FERRULE_INLINE constexpr bool is_finite(T x) {
  constexpr Real<T> largest = detail::Limits<Real<T>>::largest;
  return detail::magnitude(real(x)) <= largest && detail::magnitude(imag(x)) <= largest;
}

/// |x|. It overflows only if the result does, and NaN in either part gives NaN.
template <Number T>
FERRULE_INLINE Real<T> modulus(T x) {
  const Real<T> a = detail::magnitude(real(x));
  if constexpr (is_complex<T>) {
    const Real<T> b = detail::magnitude(x.im);
    if (a == 0 || b == 0 || !is_finite(x)) return a + b;
    const Real<T> ratio = a < b ? a / b : b / a;
    return (a < b ? b : a) * detail::square_root(1 + ratio * ratio);
  } else {
    return a;
  }
}

}  // namespace ferrule
