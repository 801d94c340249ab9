#pragma once

// Rows that hold nothing but a diagonal entry, as where a boundary value has replaced an equation.
// Each function is collective.

#include "linalg/sparse/selection.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// Stored zeros do not count.
template <class T>
MarkedRows find_uncoupled_rows(Context& ctx, const SparseMap<T>& a, bool takes_empty_rows);

// A copy in which the marked rows and columns keep only their diagonal entries. Unless `diagonal`
// is zero, it replaces those.
template <class T>
SparseMatrix<T> decouple(Context& ctx, const SparseMap<T>& a, const Marks& marks,
                         Given<T> diagonal = T{0});

}  // namespace ferrule::detail
