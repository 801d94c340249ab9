#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// About how many vertices would cut a mesh in halves, from two breadth-first searches of bounded
// length. It is zero for a graph that is unlike a mesh. The lists are a square matrix's rows.
double guess_separator(std::span<const Index> starts, const Vertex* neighbours);

// Of a triangle, as nested dissection has them for a square or a cube.
inline double entries_for_separator(double separator) { return 7 * separator * separator; }
inline double flops_for_separator(double separator) {
  return 6 * separator * separator * separator;
}

}  // namespace ferrule::detail
