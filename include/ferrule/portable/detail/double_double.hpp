#pragma once

// A number as the sum of two doubles (Dekker, 1971), for the few steps of a function that need more
// digits than its result. Nothing here guards against overflow or underflow.

#include <ferrule/portable/detail/bits.hpp>

namespace ferrule::detail {

// Apart, so that these operators hide no others.
namespace double_double {

struct DoubleDouble {
  double high;
  double low;

  FERRULE_INLINE double rounded() const { return high + low; }
  FERRULE_INLINE DoubleDouble operator-() const { return {-high, -low}; }
};

FERRULE_INLINE DoubleDouble exact_sum(double a, double b) {
  const double sum = a + b;
  const double taken = sum - a;
  return {sum, (a - (sum - taken)) + (b - taken)};
}

// Into two parts of 26 bits, whose products are exact.
FERRULE_INLINE DoubleDouble halves_of(double x) {
  const double shifted = x * (0x1p27 + 1);
  const double high = shifted - (shifted - x);
  return {high, x - high};
}

FERRULE_INLINE DoubleDouble exact_product(double a, double b) {
  const DoubleDouble x = halves_of(a);
  const DoubleDouble y = halves_of(b);
  const double product = a * b;
  return {product, x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

FERRULE_INLINE DoubleDouble operator+(DoubleDouble a, double b) {
  const DoubleDouble sum = exact_sum(a.high, b);
  return {sum.high, sum.low + a.low};
}

FERRULE_INLINE DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  return DoubleDouble{a.high, a.low + b.low} + b.high;
}

FERRULE_INLINE DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble product = exact_product(a.high, b.high);
  return {product.high, product.low + (a.high * b.low + a.low * b.high)};
}

FERRULE_INLINE DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double quotient = a.high / b.high;
  return {quotient, (a + -(b * DoubleDouble{quotient, 0})).rounded() / b.high};
}

}  // namespace double_double

using double_double::DoubleDouble;
using double_double::exact_product;
using double_double::exact_sum;

}  // namespace ferrule::detail
