#pragma once

#include "graph/graph.hpp"

namespace ferrule::detail {

// A logarithm to base 2, in steps of 1 / `log_steps`. It takes no call of libm, whose bits vary.
using LogSize = std::int32_t;
inline constexpr int log_steps = 256;
inline constexpr LogSize log_of_zero = INT32_MIN;
// Of a modulus. What is not finite counts as zero.
LogSize log_size(double modulus);

// Pairs the rows of a square matrix with its columns so that the product of the pairs' entries is
// largest (Duff and Koster, 2001).
struct Matching {
  std::vector<Vertex> row_of_column;
  // With both added to its size, no entry is above zero, and the pairs' are zero.
  std::vector<Index> row_shifts;
  std::vector<Index> column_shifts;
  // The first row that has no entry to pair with, where the matrix is structurally singular. Such
  // rows take the columns that are left.
  Vertex unmatched_row = no_vertex;

  Matching(const Lists& pattern, std::span<const LogSize> sizes);
};

}  // namespace ferrule::detail
