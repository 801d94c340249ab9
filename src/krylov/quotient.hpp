#pragma once

#include <ferrule/portable/number.hpp>

namespace ferrule::detail {

// A step length is zero where its denominator is, and the method then finds that it has broken
// down. With a branch here, a GPU would load the numerator only once it had the denominator.
template <class T>
FERRULE_INLINE T quotient_or_zero(T numerator, T denominator) {
  const bool is_zero = denominator == T{0};
  return (is_zero ? T{0} : numerator) / (is_zero ? T{1} : denominator);
}

}  // namespace ferrule::detail
