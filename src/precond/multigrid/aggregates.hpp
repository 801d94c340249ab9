#pragma once

// Groups the nodes of a level. A node is a block of consecutive rows.

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

struct Aggregates {
  // Of a node that nothing is coupled to. The smoother alone solves its rows.
  static constexpr Column none = -1;

  int block_size = 1;
  Index count = 0;
  Array<Column> of_node;
  // Which entries are strong couplings or on the diagonal. Empty unless a node is one row.
  Array<std::uint8_t> is_strong;
};

// `strengths` has |aᵢⱼ|² / |aᵢᵢ·aⱼⱼ| for each entry. A coupling is strong if the root of that
// reaches `threshold` times the strongest at one of its two nodes.
Aggregates aggregate(Context& ctx, const Pattern& pattern, const Array<double>& strengths,
                     double threshold, int block_size);

}  // namespace ferrule::detail
