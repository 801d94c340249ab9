#pragma once

#include <ferrule/portable/number.hpp>

namespace ferrule::detail {

// A step length is zero where its denominator is, and the method then finds that it has broken
// down.
template <class T>
FERRULE_INLINE T quotient_or_zero(T numerator, T denominator) {
  return denominator == T{0} ? T{0} : numerator / denominator;
}

// The same as a kernel's argument. A CPU divides once for a run of items. A GPU divides when it is
// asked, so that the item's loads need not wait for the denominator.
template <class T>
class Quotient {
 public:
  FERRULE_INLINE Quotient(T numerator, T denominator)
      : first_(is_late ? numerator : quotient_or_zero(numerator, denominator)),
        denominator_(denominator) {}

  FERRULE_INLINE T operator()() const {
    return is_late ? quotient_or_zero(first_, denominator_) : first_;
  }

 private:
  static constexpr bool is_late = FERRULE_DEVICE_PASS != 0;
  T first_;
  T denominator_;
};

}  // namespace ferrule::detail
