#pragma once

#include <ferrule/linalg/sparse_matrix.hpp>
#include <memory>

#include "linalg/sparse/sparse_map.hpp"
#include "solve/measurements.hpp"

namespace ferrule::detail {

// Rows whose diagonal dwarfs every coupling in the matrix, as when a boundary value is imposed with
// a diagonal of 1e30. They swamp ‖b‖. So they are solved directly, the Krylov method sees a matrix
// without them, and the other rows must meet the tolerance by themselves.
template <Number T>
class PenaltyRows {
 public:
  // Null if there are none, or no others.
  static std::unique_ptr<PenaltyRows> find(Context& ctx, SparseMap<T>& matrix,
                                           const RowSummary& summary);

  PenaltyRows(Array<std::uint8_t> is_penalty, Vector<T> inverses, SparseMatrix<T> reduced)
      : is_penalty_(std::move(is_penalty)),
        inverses_(std::move(inverses)),
        reduced_(std::move(reduced)) {}

  // The matrix with the identity in their place.
  const SparseMatrix<T>& reduced() const { return reduced_; }

  // Sets these rows of v to zero.
  void clear(Context& ctx, Vector<T>& v) const;
  // One Jacobi step on these rows, given the residual of x.
  void relax(Context& ctx, const Vector<T>& r, Vector<T>& x) const;

 private:
  Array<std::uint8_t> is_penalty_;
  Vector<T> inverses_;  // of the diagonal
  SparseMatrix<T> reduced_;
};

}  // namespace ferrule::detail
