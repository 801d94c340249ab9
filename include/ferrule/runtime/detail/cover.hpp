#pragma once

#include <ferrule/portable/index.hpp>

namespace ferrule::detail {

// Cuts a rank's items into subtrees of the one order: aligned blocks of 2^level, between smaller
// subtrees that grow and then shrink. Some of those are empty.
struct Cover {
  struct Subtree {
    Index first;
    Index size;
  };

  Index origin;  // the global index of item 0
  Index first;
  Index end;
  int level;

  FERRULE_INLINE Index blocks() const { return larger<Index>(high(level) - low(level), 0); }
  FERRULE_INLINE Index count() const { return level + blocks() + level; }

  FERRULE_INLINE Subtree subtree(Index k) const {
    const bool grows = k < level;
    if (!grows && k - level < blocks()) return block(low(level) + k - level, level, true);
    const auto height = static_cast<int>(grows ? k : count() - 1 - k);
    const bool is_unpaired = ((grows ? low(height) : high(height)) & 1) != 0;
    return block(grows ? low(height) : high(height) - 1, height,
                 is_unpaired && low(height) < high(height));
  }

  // The whole blocks of 2^height are those from `low` up to `high`.
  FERRULE_INLINE Index low(int height) const {
    return (origin + first + (Index{1} << height) - 1) >> height;
  }
  FERRULE_INLINE Index high(int height) const { return (origin + end) >> height; }

  FERRULE_INLINE Subtree block(Index number, int height, bool exists) const {
    return {(number << height) - origin, exists ? Index{1} << height : 0};
  }
};

}  // namespace ferrule::detail
