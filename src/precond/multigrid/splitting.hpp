#pragma once

#include "linalg/sparse/selection.hpp"
#include "precond/multigrid/coarse_nodes.hpp"

namespace ferrule::detail {

// The marked entries of a pattern.
struct MarkedEntries {
  const Pattern& pattern;
  const Marks& marks;
};

// Chooses coarse points, which are the roots, so that every other point depends on one or has no
// dependants. The two graphs mirror each other. Collective.
Array<NodeState> split_points(Context& ctx, MarkedEntries depends_on, MarkedEntries influences);

}  // namespace ferrule::detail
