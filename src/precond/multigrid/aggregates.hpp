#pragma once

// Groups the nodes of a level. A node is a block of consecutive rows, on one rank.

#include "linalg/sparse/selection.hpp"
#include "precond/multigrid/coarse_nodes.hpp"

namespace ferrule::detail {

struct Aggregates {
  int block_size = 1;
  // A row for each node, with an entry in its aggregate's column. A node that nothing is coupled to
  // has none, since the smoother alone solves its rows.
  std::shared_ptr<const Pattern> membership;
  // Which entries are strong couplings or on the diagonal. Empty unless a node is one row.
  Marks is_strong;
};

// `strengths` has |aᵢⱼ|² / |aᵢᵢ·aⱼⱼ| for each entry. A coupling is strong if the root of that
// reaches `threshold` times the strongest at one of its two nodes. Collective.
Aggregates aggregate(Context& ctx, const Pattern& pattern, const Array<double>& strengths,
                     double threshold, int block_size, LevelShape coarse);

}  // namespace ferrule::detail
