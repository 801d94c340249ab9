#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// The order of elimination, before the unknowns are gathered into fronts.
struct Sequence {
  // An unknown is eliminated with the rest of its group, and the groups in ascending order.
  std::vector<Vertex> group_of;
  Vertex groups = 0;
  // For each unknown, the other of its 2 × 2 pivot, if it has one in view.
  std::vector<Vertex> partners;
  // These come last in their front.
  std::vector<bool> is_delayed;
};

// A front is a dense matrix, in which some unknowns are eliminated. Unknowns are numbered by their
// place in the order, and fronts in postorder.
struct FrontTree {
  std::vector<Vertex> order;
  std::vector<Vertex> first_pivots;  // with the end of the last
  std::vector<Vertex> parents;
  Lists children;
  // A front's unknowns beyond its pivots, ascending, and the position of each in its parent.
  Lists borders;
  std::vector<Vertex> positions_in_parent;

  FrontTree(const WeightedGraph& graph, const Sequence& sequence);

  Vertex size() const { return static_cast<Vertex>(parents.size()); }
  Vertex pivots(Vertex front) const { return first_pivots[front + 1] - first_pivots[front]; }
  Vertex border(Vertex front) const { return static_cast<Vertex>(borders[front].size()); }
  std::vector<Vertex> front_of_each_place() const;

  // Of one triangle.
  double entries() const;
  double flops() const;

 private:
  void find_borders(const WeightedGraph& graph);
};

// Moves the unknowns at these places to the end of an ancestor, that many fronts up.
void delay(Sequence& sequence, const FrontTree& tree, std::span<const Vertex> places, int fronts);

}  // namespace ferrule::detail
