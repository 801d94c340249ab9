#pragma once

#include <ferrule/portable/index.hpp>

namespace ferrule {

/// The indices from `begin` up to, but not including, `end`. A count converts to one from zero.
struct Interval {
  /// The first index, and the one past the last.
  Index begin;
  Index end;

  FERRULE_INLINE constexpr Interval(Index count) : begin(0), end(count) {}
  FERRULE_INLINE constexpr Interval(Index first, Index last) : begin(first), end(last) {}

  /// The number of indices, which is zero if it ends before it begins.
  FERRULE_INLINE constexpr Index size() const { return end > begin ? end - begin : 0; }
};

}  // namespace ferrule
