#pragma once

#include <ferrule/linalg/submatrix.hpp>

namespace ferrule::detail {

// The few unknowns whose row or column is nearly full, as that of a constraint on the mean is. They
// would make every coarse matrix dense, and join far nodes in one aggregate. So multigrid works
// without them, and each is then eliminated with its help. The functions are collective.
template <Number T>
class DenseLines {
 public:
  // None if there are none, or too many.
  static std::optional<DenseLines> find(Context& ctx, const SparseMatrix<T>& a);

  DenseLines(IndexSet dense, IndexSet others)
      : dense_(std::move(dense)), others_(std::move(others)) {}

  const IndexSet& others() const { return others_; }

  // From an inverse for the other unknowns, one for all.
  Operator<T> extend(Context& ctx, const SparseMatrix<T>& a, const Operator<T>& inverse) const;

 private:
  IndexSet dense_;
  IndexSet others_;
};

}  // namespace ferrule::detail
