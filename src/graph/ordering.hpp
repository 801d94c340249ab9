#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

enum class OrderingMethod : std::uint8_t { automatic, minimum_degree, dissection };

// An order of elimination that keeps the fill low. It depends on the graph alone.
std::vector<Vertex> fill_reducing_order(const WeightedGraph& graph, OrderingMethod method,
                                        int threads);

}  // namespace ferrule::detail
