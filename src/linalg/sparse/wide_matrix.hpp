#pragma once

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// For that many interleaved vectors. The matrix is in one process, and has its CSR values.
template <class T>
Operator<T> wide_matrix(SparseMap<T>& matrix, int width);

}  // namespace ferrule::detail
