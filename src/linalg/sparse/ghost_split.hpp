#pragma once

#include <array>

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// Cuts a rank's rows into patterns for one process: the block of its own columns, and the rows that
// have ghosts. Nothing here is collective.
struct GhostSplit {
  // The rows before the longest run that has no ghosts, or those after it. Apart, each side of a
  // slab of a grid is banded.
  struct Side {
    Interval span{0};
    Array<Column> ghost_rows;
    std::shared_ptr<const Pattern> pattern;  // of any such, with columns from the first ghost
  };

  std::shared_ptr<const Pattern> own;
  std::array<Side, 2> sides;

  GhostSplit(Context& ctx, const Pattern& whole);

  Interval interior() const { return {sides[0].span.end, sides[1].span.begin}; }
};

// Each gives a matrix on one of those patterns its share of the values.
template <class T>
void load_own_block(Context& ctx, const SparseMap<T>& whole, SparseMap<T>& block);
template <class T>
void load_ghost_rows(Context& ctx, const SparseMap<T>& whole, const GhostSplit::Side& side,
                     SparseMap<T>& rows);

}  // namespace ferrule::detail
