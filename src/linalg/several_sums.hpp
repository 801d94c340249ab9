#pragma once

// Values for reductions that add up several things at once.

#include <ferrule/portable/annotations.hpp>

namespace ferrule::detail {

template <class A, class B = A>
struct Both {
  A first;
  B second;

  FERRULE_INLINE friend Both operator+(const Both& x, const Both& y) {
    return {x.first + y.first, x.second + y.second};
  }
};

template <class T, int Count>
struct Several {
  T of[Count];

  FERRULE_INLINE friend Several operator+(Several a, const Several& b) {
    FERRULE_UNROLL
    for (int k = 0; k < Count; ++k) a.of[k] = a.of[k] + b.of[k];
    return a;
  }
};

}  // namespace ferrule::detail
