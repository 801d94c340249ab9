#pragma once

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// The inverse of a small matrix. A pivot that vanishes is replaced by its row's diagonal entry, so
// a semidefinite matrix gets a definite inverse that solves every consistent system. Over
// several ranks, one has all the rows.
template <class T>
Operator<T> make_dense_inverse(Context& ctx, SparseMap<T>& a);

}  // namespace ferrule::detail
