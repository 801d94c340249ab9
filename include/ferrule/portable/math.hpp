#pragma once

#include <cstdint>
#include <ferrule/portable/number.hpp>

namespace ferrule {

namespace detail {

template <class To, class From>
FERRULE_INLINE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

// For exponents from -1022 to 1023.
FERRULE_INLINE double power_of_two(int exponent) {
  return same_bits<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

// For exponents of up to twice that range.
FERRULE_INLINE double times_power_of_two(double x, int exponent) {
  return x * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
}

// ln 2 in two parts. The first has 32 bits, so that its product with an exponent is exact.
inline constexpr double ln2_high = 0x1.62e42feep-1;
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;

}  // namespace detail

/// Functions built from +, −, × and ÷ alone. Unlike the vendors', they have the same bits on every
/// device. Each is within one unit in the last place.
namespace math {

/// The natural logarithm.
FERRULE_HOST_DEVICE inline double log(double x) {
  constexpr double infinity = detail::Limits<double>::infinity;
  if (x == 0) return -infinity;
  if (x < 0) return __builtin_nan("");
  if (!(x < infinity)) return x;
  const int shift = x < detail::Limits<double>::smallest ? 54 : 0;
  const auto bits = detail::same_bits<std::int64_t>(x * detail::power_of_two(shift));
  // x = 2^exponent · (1 + f), with 1 + f between √½ and √2.
  constexpr std::int64_t root_half_bits = 0x3fe6a09e667f3bcd;
  const std::int64_t exponent = (bits - root_half_bits) >> 52;
  const double f = detail::same_bits<double>(bits - exponent * (std::int64_t{1} << 52)) - 1;
  // log(1 + f) = 2 atanh(s) = f − f²/2 + s·(f²/2 + tail), where tail = 2s²/3 + 2s⁴/5 + …
  const double s = f / (2 + f);
  double tail = 0;
  FERRULE_UNROLL
  for (int odd = 23; odd >= 3; odd -= 2) tail = (tail + 2.0 / odd) * (s * s);
  const double half_square = 0.5 * f * f;
  const auto k = static_cast<double>(exponent - shift);
  return k * detail::ln2_high +
         (f - (half_square - (s * (half_square + tail) + k * detail::ln2_low)));
}

/// e to the power x.
FERRULE_HOST_DEVICE inline double exp(double x) {
  if (x < -746) return 0;
  if (!(x < 710)) return x * detail::Limits<double>::largest;
  // x = k·ln 2 + r, with |r| at most ½ ln 2.
  const int k = static_cast<int>(x * 0x1.71547652b82fep0 + (x < 0 ? -0.5 : 0.5));
  const double high = x - k * detail::ln2_high;
  const double low = k * detail::ln2_low;
  const double r = high - low;
  // exp(r) = 1 + r + r²/2 · (1 + r/3 · (1 + r/4 · …))
  double series = 1;
  FERRULE_UNROLL
  for (int n = 14; n >= 3; --n) series = 1 + series * r * (1.0 / n);
  return detail::times_power_of_two(1 + (high + (0.5 * r * r * series - low)), k);
}

}  // namespace math
}  // namespace ferrule
