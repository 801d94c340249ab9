#pragma once

#include <ferrule/portable/index.hpp>

namespace ferrule::detail {

// These two fix how a row is summed, and so the bits of a product. A row is cut into segments, and
// the segments into runs. Each segment, then each run, then the row is summed from the left.
inline constexpr int segment_size = 128;
inline constexpr int run_size = 64;

// For a CSR row, whose segments are sum(begin, end). goes_on(true) must hold, and lets an item go
// on over empty segments while others have entries left.
template <class Sum, class GoesOn>
FERRULE_INLINE auto sum_by_segments(Index entry, Index end, const Sum& sum, const GoesOn& goes_on) {
  decltype(sum(entry, end)) total{};
  while (goes_on(entry < end)) {
    decltype(total) run{};
    for (int k = 0; k < run_size && goes_on(entry < end); ++k, entry += segment_size)
      run += sum(entry, smaller(end, entry + segment_size));
    total += run;
  }
  return total;
}

}  // namespace ferrule::detail
