#pragma once

#include <ferrule/linalg/sparse_matrix.hpp>
#include <ferrule/parallel/range.hpp>

namespace ferrule {

class IndexSet;

namespace detail {
struct IndexSetState;
const IndexSetState& state_of(const IndexSet& set);
}  // namespace detail

/// Some indices of a layout, such as the unknowns of one field. Each stays on its rank. It is a
/// cheap handle, and making one is collective.
class IndexSet {
 public:
  /// An interval of the global index.
  IndexSet(Context& ctx, const Layout& whole, Interval indices);
  /// Each rank lists distinct global indices of its own, in the order that they are to have.
  IndexSet(Context& ctx, const Layout& whole, IndexArray indices);

  /// The layout of a vector with an element for each of these indices.
  const Layout& layout() const;

 private:
  friend const detail::IndexSetState& detail::state_of(const IndexSet& set);
  std::shared_ptr<const detail::IndexSetState> state_;
};

/// Takes these elements of a vector. Its adjoint puts them back, among zeros.
template <class T>
Operator<T> restriction(const IndexSet& indices);

/// A copy of the entries of A in these rows and columns. Collective.
template <class T>
SparseMatrix<T> submatrix(Context& ctx, const SparseMatrix<T>& a, const IndexSet& rows,
                          const IndexSet& columns);

}  // namespace ferrule
