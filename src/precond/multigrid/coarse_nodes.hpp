#pragma once

// The nodes of a level that become those of the next, and the ranks that hold them.

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/layout.hpp>

namespace ferrule::detail {

// Between these two, a node is undecided, and its state is its priority.
using NodeState = std::uint32_t;
inline constexpr NodeState no_root = 0;
inline constexpr NodeState root = ~NodeState{0};

// It rests on the global index alone. Each step is one-to-one on 31 bits, so no two nodes tie.
FERRULE_INLINE NodeState priority_of(Index node) {
  constexpr NodeState low_bits = (NodeState{1} << 31) - 1;
  auto hash = static_cast<NodeState>(node) & low_bits;
  hash = (hash ^ hash >> 15) * 0x2C1B3C6DU & low_bits;
  hash = (hash ^ hash >> 12) * 0x297A2D39U & low_bits;
  return (hash ^ hash >> 15) + 1;
}

// What decides how many ranks a level is worth.
struct LevelShape {
  int rows_per_node;
  Index coarsest_rows;
};

struct CoarseNodes {
  // Each root's number among all roots, and −1 for the other nodes.
  Array<Index> numbers;
  // Of the roots: where they are, and where the next level has them.
  Layout found;
  Layout layout;
};

// Both are collective.

CoarseNodes number_roots(Context& ctx, const Layout& nodes, const Array<NodeState>& states,
                         LevelShape shape);

// The layout nearest to a matrix's that splits no node, or that has a coarsest level on one rank.
Layout layout_of_finest(const Layout& rows, LevelShape shape);

}  // namespace ferrule::detail
