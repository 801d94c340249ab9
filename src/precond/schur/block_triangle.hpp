#pragma once

#include <ferrule/linalg/submatrix.hpp>

namespace ferrule::detail {

template <Number T>
struct DiagonalBlock {
  IndexSet rows;
  Operator<T> inverse;
};

// The inverse of an upper block triangle, or with no coupling, of a block diagonal.
template <class T>
Operator<T> invert_block_triangle(const DiagonalBlock<T>& first, const DiagonalBlock<T>& second,
                                  const std::optional<Operator<T>>& coupling);

}  // namespace ferrule::detail
