#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// Sides 0 and 1 have no edge between them.
using Side = std::uint8_t;
inline constexpr Side in_separator = 2;

// A light vertex separator of a connected graph, which leaves sides of like weight. It is found on
// a coarsened graph, and refined on each finer one.
std::vector<Side> find_separator(const WeightedGraph& graph);

}  // namespace ferrule::detail
