#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// An order of elimination by nested dissection. It does not depend on the number of threads.
std::vector<Vertex> dissection_order(const WeightedGraph& graph, int threads);

}  // namespace ferrule::detail
