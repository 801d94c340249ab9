#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// The pattern of ILU(k) for the matrix whose row i is row rows[i] of the pattern. It has the whole
// diagonal, and the fill whose level is at most `levels`. With a limit on its entries, k rises from
// zero by about half at a time, and stops short of the first that would pass it.
Lists pattern_with_fill(const Lists& pattern, std::span<const Vertex> rows, int levels,
                        Index most_entries = no_index);

}  // namespace ferrule::detail
