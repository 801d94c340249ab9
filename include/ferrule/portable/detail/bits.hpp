#pragma once

#include <cstdint>
#include <ferrule/portable/number.hpp>

namespace ferrule::detail {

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

// Unlike x < 0, it sees the sign of a zero.
FERRULE_INLINE bool is_negative(double x) { return same_bits<std::int64_t>(x) < 0; }

// For a `size` that is not negative.
FERRULE_INLINE double with_sign_of(double x, double size) { return is_negative(x) ? -size : size; }

}  // namespace ferrule::detail
