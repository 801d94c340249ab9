#pragma once

#include <cstdint>
#include <ferrule/portable/annotations.hpp>

namespace ferrule {

/// The type of every size and position.
using Index = std::int64_t;

namespace detail {

inline constexpr Index no_index = INT64_MAX;

template <class T>
FERRULE_INLINE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
FERRULE_INLINE constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

FERRULE_INLINE constexpr Index divide_up(Index count, Index group) {
  return (count + group - 1) / group;
}

}  // namespace detail
}  // namespace ferrule
