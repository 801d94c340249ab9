#pragma once

// Each finds the first global index with some fault, or else `no_index`. They are collective.

#include "linalg/linear_map.hpp"

namespace ferrule::detail {

template <class T>
Index first_not_finite(Context& ctx, const Vector<T>& x);

template <class T>
Index first_row_not_finite(Context& ctx, const SparseMap<T>& a);

// Stored zeros count as no entries.
template <class T>
Index first_empty_row(Context& ctx, const SparseMap<T>& a);

}  // namespace ferrule::detail
