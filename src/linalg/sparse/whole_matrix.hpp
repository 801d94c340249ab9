#pragma once

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// A copy of a distributed matrix on every rank. Its functions are collective.
template <Number T>
class WholeMatrix {
 public:
  // A later call has the same pattern. A matrix in one process is returned as it is.
  SparseMap<T>& gather(Context& ctx, SparseMap<T>& a);

  // Gives every rank a whole vector. Null in one process.
  const std::shared_ptr<const Route>& route_to_all() const { return all_rows_; }

  // Applies an operator of the whole to vectors that are split as the matrix is.
  Operator<T> distributed(Context& ctx, const Operator<T>& of_whole) const;

 private:
  Layout rows_;
  std::shared_ptr<const Route> all_rows_;
  std::shared_ptr<const Route> all_entries_;
  std::optional<SparseMatrix<T>> whole_;
};

}  // namespace ferrule::detail
