#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// An order of elimination for the first `count` vertices, by approximate minimum degree (Amestoy,
// Davis and Duff, 1996). The rest are a halo, which adds to the degrees and is eliminated later.
std::vector<Vertex> minimum_degree_order(const WeightedGraph& graph, Vertex count);

}  // namespace ferrule::detail
