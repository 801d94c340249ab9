#pragma once

#include "linalg/product_update.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// For that many interleaved vectors. The matrix is in one process, and has its CSR values.
template <class T>
Operator<T> wide_matrix(SparseMap<T>& matrix, int width);

// Its product on the host, for real numbers. It returns false at a width that has no kernel of its
// own.
template <class T>
bool multiply_wide_on_host(Context& ctx, const SparseMap<T>& a, int width, const Vector<T>& x,
                           Vector<T>& y, const ProductUpdate<T>& update);

}  // namespace ferrule::detail
