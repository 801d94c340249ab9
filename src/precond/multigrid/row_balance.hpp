#pragma once

#include <ferrule/linalg/diagonal.hpp>
#include <optional>

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// The restrictor takes the constants for a near null vector of Aᴴ. They are none once the rows have
// been divided by their cells' volumes. This gives positive factors for the rows that make each
// column sum to about what its row does, or nothing if there is no need or no gain. Collective.
template <class T>
std::optional<Diagonal<T>> balance_rows(Context& ctx, const SparseMatrix<T>& a);

}  // namespace ferrule::detail
