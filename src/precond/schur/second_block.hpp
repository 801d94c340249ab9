#pragma once

#include "linalg/sparse/selection.hpp"
#include "precond/hints.hpp"

namespace ferrule::detail {

// The rows that `schur` eliminates last. They may be none, or all. Collective.
template <class T>
MarkedRows find_second_block(Context& ctx, const SparseMatrix<T>& a, const Hints<T>& hints);

}  // namespace ferrule::detail
