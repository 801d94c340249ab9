#pragma once

#include <ferrule/portable/detail/double_double.hpp>

namespace ferrule {
namespace detail {

FERRULE_INLINE DoubleDouble half_pi() { return {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54}; }

// quadrant · π/2 + rest, with |rest| up to about π/4. Only the quadrant's lowest two bits count.
struct Angle {
  DoubleDouble rest;
  int quadrant;
};

// Payne and Hanek's method, for a positive x from 2¹⁹ on. Of x·2/π, the digits of 2/π above a
// window add only whole turns, and those below it nothing that shows.
FERRULE_HOST_DEVICE FERRULE_NO_INLINE inline Angle reduce_large_angle(double x) {
  // From 64 bits before the point.
  constexpr std::uint32_t two_over_pi[] = {
      0x00000000, 0x00000000, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599,
      0x3C439041, 0xFE5163AB, 0xDEBBC561, 0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C,
      0xFE1DEB1C, 0xB129A73E, 0xE88235F5, 0x2EBB4484, 0xE99C7026, 0xB45F7E41, 0x3991D639,
      0x835339F4, 0x9C845F8B, 0xBDF9283B, 0x1FF897FF, 0xDE05980F, 0xEF2F118B, 0x5A0A6D1F,
      0x6D367ECF, 0x27CB09B7, 0x4F463F66, 0x9E5FEA2D, 0x7527BAC7, 0xEBE5F17B, 0x3D0739F7,
      0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08, 0x56033046};
  constexpr int words = 6;
  const auto bits = same_bits<std::uint64_t>(x);
  const std::uint64_t mantissa = (bits << 12 >> 12) | std::uint64_t{1} << 52;
  const int first_bit = static_cast<int>(bits >> 52) - 1075 + 62;

  // The mantissa times the window, highest word first, with two bits before the point.
  std::uint32_t product[words] = {};
  for (int half = 0; half < 2; ++half) {
    const std::uint64_t factor = static_cast<std::uint32_t>(mantissa >> 32 * half);
    std::uint64_t carry = 0;
    for (int k = words - 1; k >= half; --k) {
      const std::uint32_t* pair = two_over_pi + first_bit / 32 + k;
      const auto word = static_cast<std::uint32_t>((std::uint64_t{pair[0]} << 32 | pair[1]) >>
                                                   (32 - first_bit % 32));
      carry += factor * word + product[k - half];
      product[k - half] = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
  }

  const std::uint32_t nearest = (product[0] + (1U << 29)) >> 30;
  DoubleDouble fraction{static_cast<std::int32_t>(product[0] - (nearest << 30)) * 0x1p-30, 0};
  for (int k = 1; k < words; ++k) fraction = fraction + product[k] * power_of_two(-30 - 32 * k);
  return {fraction * half_pi(), static_cast<int>(nearest)};
}

// For a finite x that is not negative.
FERRULE_INLINE Angle reduce_angle(double x) {
  if (x >= 0x1p19) return reduce_large_angle(x);
  // Cody and Waite's method. The first three parts of π/2 have 33 bits, so their products are
  // exact.
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): x is not negative, and either neighbour serves
  const int n = static_cast<int>(x * 0x1.45f306dc9c883p-1 + 0.5);
  const DoubleDouble rest =
      exact_sum(x - n * 0x1.921fb544p+0, -n * 0x1.0b4611a6p-34) + -n * 0x1.3198a2ep-69;
  return {exact_sum(rest.high, rest.low - n * 0x1.b839a252049c1p-104), n};
}

// 1 − z/(n(n + 1)) · (1 − z/((n + 2)(n + 3)) · …), from n = First.
template <int First>
FERRULE_INLINE double alternating_series(double z) {
  double series = 1;
  FERRULE_UNROLL
  for (int n = First + 12; n >= First; n -= 2) series = 1 - series * (z * (1.0 / (n * (n + 1))));
  return series;
}

FERRULE_INLINE double sine(const Angle& angle) {
  const auto [r, low] = angle.rest;
  const double z = r * r;
  double value = 0;
  if ((angle.quadrant & 1) == 0) {
    value = r + (low * (1 - 0.5 * z) - r * z * (1.0 / 6) * alternating_series<4>(z));
  } else {
    const double rest = z * z * (1.0 / 24) * alternating_series<5>(z) - r * low;
    const DoubleDouble head = exact_sum(1, -0.5 * z);
    value = head.high + (head.low + rest);
  }
  return (angle.quadrant & 2) == 0 ? value : -value;
}

FERRULE_INLINE double cosine(const Angle& angle) { return sine({angle.rest, angle.quadrant + 1}); }

// atan(a / b), for 0 ≤ a ≤ b and a finite b > 0. It is atan(c) + atan(u) for a c of 0, ½ or 1.
FERRULE_INLINE DoubleDouble first_octant_angle(double a, double b) {
  // So that the sums neither overflow nor lose a bit. A small ratio takes none of them.
  const double ratio = a / b;
  const double scale = b > 1 ? 0.25 : 4;
  const double c = ratio < 0.3 ? 0 : ratio < 0.72 ? 0.5 : 1;
  const double u = c == 0 ? ratio : (a * scale - c * (b * scale)) / (b * scale + c * (a * scale));
  double tail = 0;
  FERRULE_UNROLL
  for (int odd = 31; odd >= 3; odd -= 2) tail = (1.0 / odd - tail) * (u * u);
  const DoubleDouble base = c == 0.5 ? DoubleDouble{0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56}
                                     : DoubleDouble{c / 2 * half_pi().high, c / 2 * half_pi().low};
  return DoubleDouble{base.high, base.low - u * tail} + u;
}

}  // namespace detail

namespace math {

/// The sine of any angle in radians, within two units in the last place.
FERRULE_HOST_DEVICE inline double sin(double x) {
  if (!is_finite(x)) return __builtin_nan("");
  const double value = detail::sine(detail::reduce_angle(detail::magnitude(x)));
  return detail::is_negative(x) ? -value : value;
}

/// The cosine, likewise.
FERRULE_HOST_DEVICE inline double cos(double x) {
  if (!is_finite(x)) return __builtin_nan("");
  return detail::cosine(detail::reduce_angle(detail::magnitude(x)));
}

/// The tangent, within four units in the last place.
FERRULE_HOST_DEVICE inline double tan(double x) {
  if (!is_finite(x)) return __builtin_nan("");
  const detail::Angle angle = detail::reduce_angle(detail::magnitude(x));
  const double value = detail::sine(angle) / detail::cosine(angle);
  return detail::is_negative(x) ? -value : value;
}

/// The angle of the point (x, y), from −π to π, within two units in the last place.
FERRULE_HOST_DEVICE inline double atan2(double y, double x) {
  const double across = detail::magnitude(x);
  const double up = detail::magnitude(y);
  if (!(across >= 0 && up >= 0)) return x + y;
  const bool is_steep = up > across;
  double a = is_steep ? across : up;
  double b = is_steep ? up : across;
  if (b == 0 || !is_finite(b)) {
    a = is_finite(a) ? 0 : 1;
    b = 1;
  }
  const detail::DoubleDouble quarter_turn = detail::half_pi();
  detail::DoubleDouble angle = detail::first_octant_angle(a, b);
  if (is_steep) angle = quarter_turn + -angle;
  if (detail::is_negative(x)) angle = quarter_turn + quarter_turn + -angle;
  return detail::with_sign_of(y, angle.rounded());
}

}  // namespace math
}  // namespace ferrule
