#pragma once

#include <ferrule/portable/annotations.hpp>
#include <type_traits>

namespace ferrule {

namespace detail {

// A product that is rounded before it is used. g++ 12 fuses a vectorised complex product even
// under -ffp-contract=off.
template <class R>
FERRULE_INLINE constexpr R rounded_product(R a, R b) {
#if FERRULE_DEVICE_PASS || defined(__clang__)
  return a * b;
#elif !defined(__NVCC__) && __GNUC__ >= 12
  return __builtin_assoc_barrier(a * b);
#elif defined(__x86_64__)
  // nvcc does not know that builtin.
  R product = a * b;
  if (!__builtin_is_constant_evaluated()) asm("" : "+x"(product));
  return product;
#elif defined(__aarch64__)
  R product = a * b;
  if (!__builtin_is_constant_evaluated()) asm("" : "+w"(product));
  return product;
#else
  return a * b;
#endif
}

template <class R>
FERRULE_INLINE constexpr R magnitude(R x) {
  if constexpr (std::is_same_v<R, float>) {
    return __builtin_fabsf(x);
  } else {
    return __builtin_fabs(x);
  }
}

}  // namespace detail

/// A complex number whose arithmetic has the same bits on every device. It is laid out like
/// `std::complex<R>`, and converts to and from it.
template <class R>
struct alignas(2 * sizeof(R)) Complex {
  static_assert(std::is_floating_point_v<R>);

  /// The real and the imaginary part.
  R re;
  R im;

  /// A real number converts to it, and so does `std::complex`.
  Complex() = default;
  FERRULE_INLINE constexpr Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}

  template <template <class> class Standard>
    requires requires(const Standard<R>& z) { z.imag(); }
  constexpr Complex(const Standard<R>& z) : re(z.real()), im(z.imag()) {}

  template <class Standard>
    requires std::is_same_v<decltype(Standard().imag()), R>
  constexpr operator Standard() const {
    return Standard(re, im);
  }

  FERRULE_INLINE friend constexpr Complex operator-(Complex z) { return {-z.re, -z.im}; }
  FERRULE_INLINE friend constexpr Complex operator+(Complex a, Complex b) {
    return {a.re + b.re, a.im + b.im};
  }
  FERRULE_INLINE friend constexpr Complex operator-(Complex a, Complex b) {
    return {a.re - b.re, a.im - b.im};
  }
  FERRULE_INLINE friend constexpr Complex operator*(Complex a, Complex b) {
    using detail::rounded_product;
    return {rounded_product(a.re, b.re) - rounded_product(a.im, b.im),
            rounded_product(a.re, b.im) + rounded_product(a.im, b.re)};
  }
  FERRULE_INLINE friend constexpr Complex operator*(R a, Complex b) {
    return {detail::rounded_product(a, b.re), detail::rounded_product(a, b.im)};
  }
  FERRULE_INLINE friend constexpr Complex operator*(Complex a, R b) { return b * a; }
  FERRULE_INLINE friend constexpr Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }

  // Smith's method, which never squares the divisor.
  FERRULE_INLINE friend constexpr Complex operator/(Complex a, Complex b) {
    using detail::rounded_product;
    if (detail::magnitude(b.re) < detail::magnitude(b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const R ratio = b.im / b.re;
    const R divisor = b.re + rounded_product(b.im, ratio);
    return {(a.re + rounded_product(a.im, ratio)) / divisor,
            (a.im - rounded_product(a.re, ratio)) / divisor};
  }

  FERRULE_INLINE friend constexpr bool operator==(Complex a, Complex b) {
    return a.re == b.re && a.im == b.im;
  }

  FERRULE_INLINE constexpr Complex& operator+=(Complex z) { return *this = *this + z; }
  FERRULE_INLINE constexpr Complex& operator-=(Complex z) { return *this = *this - z; }
  FERRULE_INLINE constexpr Complex& operator*=(Complex z) { return *this = *this * z; }
  FERRULE_INLINE constexpr Complex& operator/=(Complex z) { return *this = *this / z; }
};

}  // namespace ferrule
