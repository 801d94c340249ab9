#pragma once

// What the host works out before a factorisation.

#include <ferrule/precond/factories.hpp>

#include "dense/pivot.hpp"
#include "graph/matching.hpp"
#include "precond/direct/front_tree.hpp"

namespace ferrule::detail {

// Rows are permuted and scaled, and columns scaled, so that large entries lie on or beside the
// diagonal and none is much above one.
struct Balance {
  std::vector<Vertex> row_of_column;
  // Of powers of two, which round nothing.
  std::vector<int> row_exponents;
  std::vector<int> column_exponents;
  std::vector<Vertex> partners;  // see `Sequence`
  Vertex unmatched_row = no_vertex;
};

// No exponent's magnitude is above `most_exponent`.
Balance balance(const Lists& pattern, std::span<const LogSize> sizes, Factoring factoring,
                int most_exponent);

struct Analysis {
  Balance balance;
  WeightedGraph graph;
  Sequence sequence;
  FrontTree tree;

  Analysis(const Lists& pattern, Balance balanced, const DirectOptions& options, int threads);
};

}  // namespace ferrule::detail
