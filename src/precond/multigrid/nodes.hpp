#pragma once

#include "linalg/sparse/sparse_map.hpp"
#include "precond/hints.hpp"

namespace ferrule::detail {

// Zero unless each point has the same number of consecutive rows. Collective.
Index rows_at_each_point(Context& ctx, const Layout& rows,
                         const std::vector<Vector<double>>& coordinates);

// The hints with what follows from them: a block size of at least one, and the rigid-body modes of
// a solid. The coordinates are then gone, and so are fields that tell nothing apart. Collective.
template <class T>
Hints<T> complete_hints(Context& ctx, const SparseMap<T>& a, Hints<T> hints);

}  // namespace ferrule::detail
