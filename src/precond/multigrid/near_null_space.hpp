#pragma once

#include "linalg/sparse/pattern.hpp"
#include "precond/multigrid/aggregates.hpp"

namespace ferrule::detail {

// Vectors that the matrix nearly annihilates, and that a coarser level must therefore represent.
template <Number T>
struct NearNullSpace {
  int count = 0;
  Array<T> entries;  // [row][vector]

  // The given vectors, or for null, a constant for each unknown of a node.
  static NearNullSpace from(Context& ctx, Index rows, int block_size,
                            const std::vector<Vector<T>>* given);
};

// On each aggregate, its columns are an orthonormal basis of the near null space. Where that has a
// lower rank there, the rest are zero. Making one is collective.
template <Number T>
struct TentativeProlongator {
  std::shared_ptr<const Pattern> pattern;
  Array<T> values;
  NearNullSpace<T> coarse;  // which it maps to the fine one

  TentativeProlongator(Context& ctx, const Aggregates& aggregates, const NearNullSpace<T>& fine);
};

}  // namespace ferrule::detail
