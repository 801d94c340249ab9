#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

enum class OrderingMethod : std::uint8_t { automatic, minimum_degree, dissection };

// Vertices that are alike form a group, and are eliminated together.
struct GroupOrder {
  std::vector<Vertex> places;  // of each vertex's group
  Vertex groups;
};

// An order of elimination that keeps the fill low. It depends on the graph alone.
GroupOrder fill_reducing_order(const WeightedGraph& graph, OrderingMethod method, int threads);

}  // namespace ferrule::detail
