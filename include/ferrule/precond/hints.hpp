#pragma once

#include <ferrule/linalg/operator.hpp>

namespace ferrule {

/// What you know of a system besides its matrix. Each may be left out, and a preconditioner takes
/// those that it can use. New fields are only ever appended.
template <Number T>
struct SystemHints {
  /// Up to 32 vectors that A nearly annihilates away from the boundary, such as rigid-body modes.
  std::vector<Vector<T>> near_null_space{};
  /// One vector for each of up to three axes, with an element for each unknown or for each node.
  /// They give elasticity its block size and its rigid-body modes.
  std::vector<Vector<double>> coordinates{};
  /// The field of each of this rank's unknowns, counted from 0. A multiplier, such as a pressure,
  /// has the highest.
  std::optional<std::vector<int>> fields{};
  /// For edge elements, the sparse matrix that takes values at nodes to their differences along
  /// edges. It needs `coordinates`, of the nodes or of the edges' midpoints.
  std::optional<Operator<T>> gradient{};
  /// For `schur`, a sparse matrix near the Schur complement or its negative, such as a pressure's
  /// mass matrix over the viscosity. Its rows are the second block's, in their order.
  std::optional<Operator<T>> schur_complement{};
};

}  // namespace ferrule
