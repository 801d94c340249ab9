#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// About how many vertices would cut a mesh in halves, from two breadth-first searches of bounded
// length. It is zero for a graph that is unlike a mesh. The lists are a square matrix's rows.
double guess_separator(std::span<const Index> starts, const Vertex* neighbours);

}  // namespace ferrule::detail
