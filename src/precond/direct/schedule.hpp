#pragma once

// Where each front lies in memory, and the launches that factor the fronts and solve with them.

#include <ferrule/portable/interval.hpp>

#include "dense/pivot.hpp"
#include "precond/direct/front_tree.hpp"

namespace ferrule::detail {

// One team solves with a front of up to this size, and with a band of this many columns of a
// taller.
inline constexpr Vertex band_width = 8 * panel_width;

// Its matrix has three parts, each stored by columns. The first is the pivots' columns, which
// become L and the panels' diagonal blocks. The second is the pivots' rows, transposed, and has the
// same shape. The third is the rest, which is the update to the parent.
struct Front {
  Index lower;   // in the factors
  Index upper;   // likewise, but for a Hermitian matrix in the workspace
  Index update;  // in the workspace
  Index border_start;
  Vertex first_pivot;
  Vertex pivots;
  Vertex size;
  Vertex parent;
  Vertex children_start;
  Vertex children_end;

  FERRULE_INLINE Index border() const { return size - pivots; }
  // Of its part of a solve's vector.
  FERRULE_INLINE Index vector_start() const { return first_pivot + border_start; }
  FERRULE_INLINE Interval panel(Index column) const {
    return {column, smaller<Index>(column + panel_width, pivots)};
  }
  FERRULE_INLINE Vertex last_band() const { return (pivots - 1) / band_width * band_width; }
  // Of the rows that the team of the band from that column solves with.
  FERRULE_INLINE Vertex end_of_band(Vertex column) const {
    return size <= band_width ? size : smaller(pivots, column + band_width);
  }
};

// One team's piece of a front. For whole fronts, they are those from `row` to `front`, which are a
// subtree.
struct Task {
  Vertex front;
  Vertex row = 0;
  Vertex column = 0;
  Vertex is_upper = 0;
};

enum class Work : std::uint8_t {
  // Factoring:
  factor_fronts,   // whole ones, on the host
  assemble,        // some columns, from the children's updates
  diagonal_block,  // of the stage's panel
  panel_rows,
  product,  // a tile, by the panels that end at the stage's column, or by all
  // Solving:
  forward_fronts,
  forward_band,
  forward_rows,  // below that band
  backward_fronts,
  fetch,          // a border, from the parent
  backward_dots,  // of a panel, with the band or the border that follows the stage's band
  backward_band,
};

// One launch.
struct Stage {
  Work work;
  Vertex column;
  Interval tasks;
  Vertex largest_front;
  Index flops;  // roughly
};

inline constexpr Vertex rows_of_panel_task = 64;

// The pivots' columns are updated as a recursive halving would: after the panels that end at
// `column`, the latest this many update as many of the next.
FERRULE_INLINE Vertex update_width(Vertex column) { return column & -column; }

// None of it changes a bit of the result.
struct Granularity {
  Vertex tile;
  Vertex assembled_columns;
  // Fronts are factored a level at a time, in batches whose updates have about this many entries.
  Index batch_entries;
  // One team takes a whole subtree that has at most this share of the work. Above zero, only the
  // host can factor.
  double subtree_share;
};

struct Schedule {
  std::vector<Front> fronts;
  std::vector<Task> tasks;
  std::vector<Stage> factor_stages;
  std::vector<Stage> solve_stages;
  Index factor_entries = 0;
  Index workspace_entries = 0;

  Schedule(const FrontTree& tree, bool is_hermitian, const Granularity& granularity);
};

}  // namespace ferrule::detail
