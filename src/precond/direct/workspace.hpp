#pragma once

// Where the fronts' updates lie while they wait for their parents.

#include "precond/direct/schedule.hpp"

namespace ferrule::detail {

// Sets each front's `update`, and for a Hermitian matrix its `upper`. Each level has roots of
// subtrees, whose first fronts are given, and those run at once. Returns the entries that it takes.
Index lay_out_workspace(std::span<Front> fronts, const FrontTree& tree, const Lists& levels,
                        std::span<const Vertex> first_fronts, bool is_hermitian);

}  // namespace ferrule::detail
