#pragma once

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// A matrix in one process whose products read its CSR form. They have the bits of any other's, and
// need no second copy of the values. On a GPU several lanes share a row, and once a large matrix
// has been prepared, a team shares a window of entries.
template <class T>
SparseMatrix<T> csr_matrix(std::shared_ptr<const Pattern> pattern, Vector<T> values);

// A CPU gains far more from the other forms.
inline bool suits_csr(const Context& ctx, const Pattern& pattern) {
  return ctx.device().kind() != DeviceKind::host && !pattern.distribution;
}

}  // namespace ferrule::detail
