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
  // Of the rows that the team of the band from that column solves with.
  FERRULE_INLINE Vertex end_of_band(Vertex column) const {
    return size <= band_width ? size : smaller(pivots, column + band_width);
  }
};

// One team's piece of a front.
struct Task {
  Vertex front;
  Vertex row = 0;
  Vertex column = 0;
  Vertex is_upper = 0;
};

enum class Work : std::uint8_t {
  // Factoring:
  assemble,        // some columns, from the children's updates
  diagonal_block,  // of the stage's panel
  panel_rows,
  product,  // a tile, by the panels that end at the stage's column, or by all
  // Solving:
  forward,       // with a band of panels
  forward_rows,  // below that band, in a tall front
  fetch,         // a tall front's border, from its parent
  backward_dots,
  backward,
};

// One launch.
struct Stage {
  Work work;
  Vertex column;
  Interval tasks;
};

inline constexpr Vertex assembled_columns = 64;
inline constexpr Vertex rows_of_panel_task = 64;

// The pivots' columns are updated as a recursive halving would: after the panels that end at
// `column`, the latest this many update as many of the next.
FERRULE_INLINE Vertex update_width(Vertex column) { return column & -column; }

// Neither changes a bit of the result.
struct Granularity {
  Vertex tile;
  // Fronts are factored a level at a time, in batches whose updates have about this many entries.
  Index batch_entries;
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
