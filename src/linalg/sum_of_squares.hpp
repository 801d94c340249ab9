#pragma once

#include <ferrule/portable/number.hpp>

namespace ferrule::detail {

// Σ x² in one pass with no overflow or underflow, by Blue's method (1978): tiny and huge numbers
// are scaled and go to sums of their own.
template <class R>
struct SumOfSquares {
  R tiny;
  R middle;
  R huge;

  static constexpr bool single = std::is_same_v<R, float>;
  // The squares between these are normal numbers, and 2⁴⁰ of them have a finite sum.
  static constexpr R least_middle = static_cast<R>(single ? 0x1p-63 : 0x1p-511);
  static constexpr R greatest_middle = static_cast<R>(single ? 0x1p43 : 0x1p486);
  static constexpr R tiny_scale = static_cast<R>(single ? 0x1p100 : 0x1p600);
  static constexpr R huge_scale = static_cast<R>(single ? 0x1p-86 : 0x1p-538);

  FERRULE_INLINE static SumOfSquares of(R x) {
    const R size = magnitude(x);
    const bool is_tiny = size < least_middle;
    const bool is_huge = size > greatest_middle;
    const R scaled = size * (is_tiny ? tiny_scale : is_huge ? huge_scale : 1);
    const R square = scaled * scaled;
    return {is_tiny ? square : 0, is_tiny || is_huge ? 0 : square, is_huge ? square : 0};
  }

  FERRULE_INLINE static SumOfSquares of(Complex<R> z) { return of(z.re) + of(z.im); }

  FERRULE_INLINE friend SumOfSquares operator+(const SumOfSquares& a, const SumOfSquares& b) {
    return {a.tiny + b.tiny, a.middle + b.middle, a.huge + b.huge};
  }

  // NaN lands in the middle sum, which every branch uses.
  FERRULE_INLINE R root() const {
    if (huge > 0) return square_root(huge + middle * huge_scale * huge_scale) / huge_scale;
    if (tiny == 0) return square_root(middle);
    return modulus(Complex<R>(square_root(middle), square_root(tiny) / tiny_scale));
  }
};

}  // namespace ferrule::detail
