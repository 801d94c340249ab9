#pragma once

#include <ferrule/linalg/sparse_matrix.hpp>
#include <memory>

#include "linalg/sparse/sparse_map.hpp"
#include "solve/measurements.hpp"

namespace ferrule::detail {

// What the preconditioner allows, or repays.
struct PenaltyRules {
  bool takes_identity_rows;
  bool may_stay_coupled;  // it evens out their size
};

// Rows that impose a value. They are solved directly, the Krylov method mostly sees a matrix
// without them, and the other rows must meet the tolerance by themselves. There are two kinds:
// - The diagonal dwarfs every coupling in the matrix, as one of 1e30 does, and swamps ‖b‖.
// - The row has been replaced by the identity's, and only its column keeps A from being Hermitian.
template <Number T>
class PenaltyRows {
 public:
  // Null if there are none, or no others.
  static std::unique_ptr<PenaltyRows> find(Context& ctx, const Operator<T>& a,
                                           const RowSummary& summary, PenaltyRules rules);

  PenaltyRows(Array<std::uint8_t> is_penalty, Vector<T> inverses, SparseMatrix<T> reduced,
              bool has_identity_rows, bool has_coupled_rows)
      : is_penalty_(std::move(is_penalty)),
        inverses_(std::move(inverses)),
        reduced_(std::move(reduced)),
        has_identity_rows_(has_identity_rows),
        has_coupled_rows_(has_coupled_rows) {}

  // The matrix with the identity in their place, or its negative where most of the diagonal is.
  // Those that another row may depend on stay as they are.
  const SparseMatrix<T>& reduced() const { return reduced_; }
  // The same with only the diagonal entries of those. Multigrid would aggregate them otherwise.
  Operator<T> decoupled(Context& ctx) const;

  // Whether some are of the second kind. Aᴴ has no such rows.
  bool has_identity_rows() const { return has_identity_rows_; }

  // Sets these rows of v to zero.
  void clear(Context& ctx, Vector<T>& v) const;
  // One Jacobi step on these rows, given the residual of x.
  void relax(Context& ctx, const Vector<T>& r, Vector<T>& x) const;

 private:
  Array<std::uint8_t> is_penalty_;
  Vector<T> inverses_;  // of the diagonal
  SparseMatrix<T> reduced_;
  bool has_identity_rows_;
  bool has_coupled_rows_;
};

}  // namespace ferrule::detail
