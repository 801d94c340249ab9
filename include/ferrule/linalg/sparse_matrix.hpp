#pragma once

#include <cstdint>
#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/linalg/operator.hpp>

namespace ferrule {

namespace detail {
template <Number T>
class SparseMap;
struct Indices;
struct TripletPlan;
}  // namespace detail

/// A parameter that takes an array of 32-bit or 64-bit indices, counted from zero.
class IndexArray {
 public:
  IndexArray(const Array<std::int32_t>& indices) : narrow_(&indices) {}
  IndexArray(const Array<std::int64_t>& indices) : wide_(&indices) {}

  /// The number of indices.
  Index size() const { return narrow_ != nullptr ? narrow_->size() : wide_->size(); }

 private:
  friend struct detail::Indices;
  const Array<std::int32_t>* narrow_ = nullptr;
  const Array<std::int64_t>* wide_ = nullptr;
};

/// A sparse matrix with fewer than 2³¹ rows and columns on each rank. It chooses its own storage at
/// the first product, and keeps explicit zeros. On layouts, each call that takes a context is
/// collective.
template <Number T>
class SparseMatrix : public Operator<T> {
 public:
  /// A matrix with no rows or columns.
  SparseMatrix();

  /// A row's entries may come in any order. Duplicates are summed in the order given.
  static SparseMatrix from_csr(Context& ctx, Index rows, Index cols, IndexArray row_offsets,
                               IndexArray columns, const Array<T>& values) {
    return from_csr(ctx, Layout(rows), Layout(cols), row_offsets, columns, values);
  }
  /// Each rank gives its own rows, with offsets from zero and global columns.
  static SparseMatrix from_csr(Context& ctx, const Layout& rows, const Layout& cols,
                               IndexArray row_offsets, IndexArray columns, const Array<T>& values);

  /// Entries may come in any order. Duplicates are summed in the order given.
  static SparseMatrix from_triplets(Context& ctx, Index rows, Index cols, IndexArray row_indices,
                                    IndexArray column_indices, const Array<T>& values) {
    return from_triplets(ctx, Layout(rows), Layout(cols), row_indices, column_indices, values);
  }
  /// Each rank gives entries of any rows, with global indices. The lists count as one, in order of
  /// rank.
  static SparseMatrix from_triplets(Context& ctx, const Layout& rows, const Layout& cols,
                                    IndexArray row_indices, IndexArray column_indices,
                                    const Array<T>& values);

  SparseMatrix(SparseMatrix&&) noexcept = default;
  SparseMatrix& operator=(SparseMatrix&&) noexcept = default;
  ~SparseMatrix() = default;

  /// A copy with values of its own.
  SparseMatrix clone(Context& ctx) const;

  /// Builds the storage for products now, which the first product would otherwise do.
  void prepare(Context& ctx) const;

  /// The number of stored entries, on all ranks.
  Index nnz() const;

  /// The CSR form of this rank's rows, in which each row's columns ascend.
  const Array<Index>& row_offsets() const;
  const Vector<T>& values() const;
  /// Only for a matrix in one process.
  const Array<std::int32_t>& columns() const;
  /// A copy of the columns, for any matrix.
  Array<Index> global_columns(Context& ctx) const;

  /// The diagonal, with zero where no entry is stored.
  Vector<T> diagonal(Context& ctx) const;
  /// Whether the matrix equals its adjoint, to within rounding.
  bool is_hermitian(Context& ctx) const;

  /// A new matrix, with the layouts swapped.
  SparseMatrix transpose(Context& ctx) const;
  /// The conjugate transpose.
  SparseMatrix adjoint(Context& ctx) const;

  // These change values and keep the pattern. In one process, none of them allocates or waits.

  /// Takes one value for each entry of `values()`.
  void set_values(Context& ctx, const Array<T>& values);
  /// A = D·A
  void scale_rows(Context& ctx, const Diagonal<T>& d);
  /// A = A·D
  void scale_columns(Context& ctx, const Diagonal<T>& d);
  /// Changes A and b so that xᵢ = valuesᵢ wherever `fixed` is nonzero. Those rows and columns
  /// become the identity's, which keeps A symmetric. Each needs a stored diagonal entry.
  void impose_dirichlet(Context& ctx, const Array<std::uint8_t>& fixed, const Vector<T>& values,
                        Vector<T>& b);

  explicit SparseMatrix(std::shared_ptr<detail::SparseMap<T>> map);
};

/// A·B. Each entry is summed in order of the inner index, and is stored even where it cancels. On
/// layouts it is collective, and has the bits of one process.
template <class T>
SparseMatrix<T> multiply(Context& ctx, const SparseMatrix<T>& a, const SparseMatrix<T>& b);

/// The places of a list of contributions to a matrix, sorted once so that the matrix can be filled
/// again and again on the device.
class Assembly {
 public:
  /// Contribution k goes to (row_indices[k], column_indices[k]), or nowhere if either is −1, as
  /// for a fixed unknown. There are fewer than 2³².
  Assembly(Context& ctx, Index rows, Index cols, IndexArray row_indices, IndexArray column_indices)
      : Assembly(ctx, Layout(rows), Layout(cols), row_indices, column_indices) {}
  /// Each rank lists fewer than 2³¹, for any rows. This and the calls below are collective.
  Assembly(Context& ctx, const Layout& rows, const Layout& cols, IndexArray row_indices,
           IndexArray column_indices);

  /// Sums the contributions to each entry, in the order of the list.
  template <class T>
  SparseMatrix<T> make_matrix(Context& ctx, const Array<T>& contributions) const;

  /// Like `make_matrix`, into a matrix that it made. In one process, it does not allocate, copy or
  /// wait.
  template <class T>
  void refill(Context& ctx, const Array<T>& contributions, SparseMatrix<T>& matrix) const;

 private:
  std::shared_ptr<const detail::TripletPlan> plan_;
};

}  // namespace ferrule
