#pragma once

#include <ferrule/portable/detail/double_double.hpp>

namespace ferrule {

namespace detail {

// ln 2 in two parts. The first has 32 bits, so that its product with an exponent is exact.
inline constexpr double ln2_high = 0x1.62e42feep-1;
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;

// A positive number as 2^exponent · (1 + f), with 1 + f between √½ and √2.
struct NearOne {
  double exponent;
  double f;
};

FERRULE_INLINE NearOne near_one(double x) {
  const int shift = x < Limits<double>::smallest ? 54 : 0;
  const auto bits = same_bits<std::int64_t>(x * power_of_two(shift));
  constexpr std::int64_t root_half_bits = 0x3fe6a09e667f3bcd;
  const std::int64_t exponent = (bits - root_half_bits) >> 52;
  return {static_cast<double>(exponent - shift),
          same_bits<double>(bits - exponent * (std::int64_t{1} << 52)) - 1};
}

// Of 2 atanh(s) = 2s + 2s³/3 + …, the terms from s^First on, over s^(First − 2).
template <int First>
FERRULE_INLINE double atanh_tail(double s) {
  double tail = 0;
  FERRULE_UNROLL
  for (int odd = First + 20; odd >= First; odd -= 2) tail = (tail + 2.0 / odd) * (s * s);
  return tail;
}

// A power of e as 2^k · (1 + head + tail), where |head| is at most ½ ln 2.
struct Exponential {
  int k;
  double head;
  double tail;

  FERRULE_INLINE double value() const { return times_power_of_two(1 + (head + tail), k); }
};

// Of x + more, for |x| up to 746 and a far smaller `more`.
FERRULE_INLINE Exponential exponential(double x, double more = 0) {
  // x = k·ln 2 + r
  const int k = static_cast<int>(x * 0x1.71547652b82fep0 + (x < 0 ? -0.5 : 0.5));
  const double high = x - k * ln2_high;
  const double low = k * ln2_low - more;
  const double r = high - low;
  // exp(r) = 1 + r + r²/2 · (1 + r/3 · (1 + r/4 · …))
  double series = 1;
  FERRULE_UNROLL
  for (int n = 14; n >= 3; --n) series = 1 + series * r * (1.0 / n);
  return {k, high, 0.5 * r * r * series - low};
}

// exp(x) − 1 = (2^k − 1) + 2^k·(head + tail), for |x| up to 45.
FERRULE_INLINE DoubleDouble exp_minus_one(double x) {
  const Exponential e = exponential(x);
  const double scale = power_of_two(e.k);
  const DoubleDouble sum = exact_sum(scale, -1) + scale * e.head;
  return exact_sum(sum.high, sum.low + scale * e.tail);
}

}  // namespace detail

namespace math {

/// The natural logarithm, within one unit in the last place.
FERRULE_HOST_DEVICE inline double log(double x) {
  constexpr double infinity = detail::Limits<double>::infinity;
  if (x == 0) return -infinity;
  if (x < 0) return __builtin_nan("");
  if (!(x < infinity)) return x;
  const auto [k, f] = detail::near_one(x);
  // log(1 + f) = 2 atanh(s) = f − f²/2 + s·(f²/2 + tail), where tail = 2s²/3 + 2s⁴/5 + …
  const double s = f / (2 + f);
  const double tail = detail::atanh_tail<3>(s);
  const double half_square = 0.5 * f * f;
  return k * detail::ln2_high +
         (f - (half_square - (s * (half_square + tail) + k * detail::ln2_low)));
}

/// e to the power x, within one unit in the last place.
FERRULE_HOST_DEVICE inline double exp(double x) {
  if (x < -746) return 0;
  if (!(x < 710)) return x * detail::Limits<double>::largest;
  return detail::exponential(x).value();
}

/// log(1 + x), within two units in the last place.
FERRULE_HOST_DEVICE inline double log1p(double x) {
  if (detail::magnitude(x) < 0x1p-20) return x - x * x * (0.5 - x * (1.0 / 3));
  if (!(x > -1 && x < 0x1p60)) return log(1 + x);
  const detail::DoubleDouble sum = detail::exact_sum(1, x);
  return log(sum.high) + sum.low / sum.high;
}

/// exp(x) − 1, within two units in the last place.
FERRULE_HOST_DEVICE inline double expm1(double x) {
  if (x == 0) return x;
  return detail::magnitude(x) < 45 ? detail::exp_minus_one(x).high : exp(x) - 1;
}

/// The hyperbolic tangent, within two units in the last place.
FERRULE_HOST_DEVICE inline double tanh(double x) {
  const double size = detail::magnitude(x);
  if (!(size > 0x1p-28)) return x;
  if (size > 20) return detail::with_sign_of(x, 1);
  const detail::DoubleDouble e = detail::exp_minus_one(2 * size);
  return detail::with_sign_of(x, (e / (e + 2)).rounded());
}

}  // namespace math
}  // namespace ferrule
