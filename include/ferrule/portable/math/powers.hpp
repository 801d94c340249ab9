#pragma once

#include <ferrule/portable/math/exponential.hpp>

namespace ferrule {
namespace detail {

// To 64 bits, since an exponent multiplies its error by up to 745.
FERRULE_INLINE DoubleDouble precise_log(double x) {
  const auto [k, f] = near_one(x);
  const DoubleDouble s = DoubleDouble{f, 0} / exact_sum(2, f);
  const DoubleDouble two_thirds{0x1.5555555555555p-1, 0x1.5555555555555p-55};
  const DoubleDouble rest = s * s * s * (two_thirds + atanh_tail<5>(s.high));
  const DoubleDouble sum =
      DoubleDouble{k * ln2_high, k * ln2_low} + (DoubleDouble{2 * s.high, 2 * s.low} + rest);
  return exact_sum(sum.high, sum.low);
}

// For an x and a y that are not NaN, and an x that is not negative.
FERRULE_INLINE double positive_power(double x, double y) {
  constexpr double infinity = Limits<double>::infinity;
  if (x == 1) return 1;
  const double extreme = (x > 1) == (y > 0) ? infinity : 0;
  if (x == 0 || x == infinity) return extreme;
  const DoubleDouble logarithm = precise_log(x);
  if (!(magnitude(y * logarithm.high) < 746)) return extreme;
  const DoubleDouble exponent = logarithm * DoubleDouble{y, 0};
  return exponential(exponent.high, exponent.low).value();
}

}  // namespace detail

namespace math {

/// x to the power y, within four units in the last place. A negative x needs a whole y.
FERRULE_HOST_DEVICE inline double pow(double x, double y) {
  if (y == 0 || x == 1) return 1;
  const double size = detail::magnitude(x);
  if (!(size >= 0 && detail::magnitude(y) >= 0)) return x + y;
  // From 2⁵³ on, every double is even.
  const bool is_small = detail::magnitude(y) < 0x1p53;
  const std::int64_t whole = is_small ? static_cast<std::int64_t>(y) : 0;
  const bool is_whole = !is_small || static_cast<double>(whole) == y;
  if (x < 0 && is_finite(x) && !is_whole) return __builtin_nan("");
  const double power = detail::positive_power(size, y);
  return is_whole && whole % 2 != 0 ? detail::with_sign_of(x, power) : power;
}

/// The cube root, within two units in the last place.
FERRULE_HOST_DEVICE inline double cbrt(double x) {
  if (x == 0 || !is_finite(x)) return x;
  // |x| = 8^third · a, with a between √½ and 4√2.
  const auto [k, f] = detail::near_one(detail::magnitude(x));
  const int third = (static_cast<int>(k) + 1200) / 3 - 400;
  const double a = (1 + f) * detail::power_of_two(static_cast<int>(k) - 3 * third);
  // Halley's method from a line, and then Newton's with an exact residual.
  double root = 0.83 + 0.18 * a;
  FERRULE_UNROLL
  for (int step = 0; step < 2; ++step) {
    const double cube = root * root * root;
    root *= (cube + 2 * a) / (2 * cube + a);
  }
  const detail::DoubleDouble square = detail::exact_product(root, root);
  root -= (square * detail::DoubleDouble{root, 0} + -a).rounded() / (3 * square.high);
  return detail::with_sign_of(x, root * detail::power_of_two(third));
}

}  // namespace math
}  // namespace ferrule
