#pragma once

// A device takes each pivot from within a panel, which is not enough for a matrix that is far from
// diagonally dominant. This finds a stable order for it on the host, with threshold pivoting in
// whole fronts and delays as it goes (Duff and Reid, 1984). It keeps no factors.

#include <optional>

#include "linalg/sparse/sparse_map.hpp"
#include "precond/direct/analysis.hpp"

namespace ferrule::detail {

struct PivotOrder {
  std::vector<Index> columns;  // in the order of their elimination
  std::vector<Vertex> row_of_column;
  Index delayed = 0;  // of those, to a later front
};

// The analysis is for LU. There is no result if the delays raise the work above `most_flops`.
template <class T>
std::optional<PivotOrder> search_pivots(const Analysis& analysis, const SparseMap<T>& a,
                                        double most_flops);

}  // namespace ferrule::detail
