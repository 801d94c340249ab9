#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// The structure of a Cholesky factor, found in time near that of a pass over the graph. Its
// vertices are numbered by their place in the order of elimination.
struct EliminationTree {
  std::vector<Vertex> parents;
  std::vector<Vertex> postorder;
  // The weight of a vertex, and of the later ones that its column has.
  std::vector<Index> column_weights;
  // Of the triangle, and the multiplications and additions that it takes.
  double entries = 0;
  double flops = 0;

  EliminationTree(const WeightedGraph& graph, std::span<const Vertex> order);
};

// Children come before their parent, in ascending order. Each parent is above its children.
std::vector<Vertex> postorder_of(std::span<const Vertex> parents);

// For eliminating `pivots` unknowns of a dense symmetric matrix of that size.
double entries_of_trapezium(Index size, Index pivots);
double flops_of_trapezium(Index size, Index pivots);

}  // namespace ferrule::detail
