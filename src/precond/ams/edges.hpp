#pragma once

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// For each axis, the matrix that takes that component of a vector field at the nodes to its
// integrals along the edges. They have the gradient's pattern. The coordinates are those of the
// nodes or of the edges' midpoints. Collective.
template <class T>
std::vector<SparseMatrix<T>> edge_interpolations(Context& ctx, const SparseMap<T>& gradient,
                                                 const std::vector<Vector<double>>& coordinates);

}  // namespace ferrule::detail
