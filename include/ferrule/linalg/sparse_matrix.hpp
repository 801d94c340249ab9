#pragma once

#include <cstdint>
#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/linalg/operator.hpp>

namespace ferrule {

namespace detail {
template <Number T>
class SparseMap;
struct TripletPlan;
}  // namespace detail

/// A parameter that takes an array of 32-bit or 64-bit indices, counted from zero.
class IndexArray {
 public:
  IndexArray(const Array<std::int32_t>& indices) : narrow_(&indices) {}
  IndexArray(const Array<std::int64_t>& indices) : wide_(&indices) {}

  Index size() const { return narrow_ != nullptr ? narrow_->size() : wide_->size(); }

  // For the library's own use. One of them is null.
  const Array<std::int32_t>* narrow() const { return narrow_; }
  const Array<std::int64_t>* wide() const { return wide_; }

 private:
  const Array<std::int32_t>* narrow_ = nullptr;
  const Array<std::int64_t>* wide_ = nullptr;
};

/// A sparse matrix with fewer than 2³¹ rows and columns. It chooses its own storage at the first
/// product, and keeps explicit zeros.
template <Number T>
class SparseMatrix : public Operator<T> {
 public:
  /// A matrix with no rows or columns.
  SparseMatrix();

  /// A row's entries may come in any order. Duplicates are summed in the order given.
  static SparseMatrix from_csr(Context& ctx, Index rows, Index cols, IndexArray row_offsets,
                               IndexArray columns, const Array<T>& values);

  /// Entries may come in any order. Duplicates are summed in the order given.
  static SparseMatrix from_triplets(Context& ctx, Index rows, Index cols, IndexArray row_indices,
                                    IndexArray column_indices, const Array<T>& values);

  SparseMatrix(SparseMatrix&&) noexcept = default;
  SparseMatrix& operator=(SparseMatrix&&) noexcept = default;
  ~SparseMatrix() = default;

  SparseMatrix clone(Context& ctx) const;

  /// Builds the storage for products now, which the first product would otherwise do.
  void prepare(Context& ctx) const;

  /// The number of stored entries.
  Index nnz() const;

  /// The CSR form. Each row's columns ascend.
  const Array<Index>& row_offsets() const;
  const Array<std::int32_t>& columns() const;
  const Vector<T>& values() const;

  /// The diagonal, with zero where no entry is stored.
  Vector<T> diagonal(Context& ctx) const;
  /// Whether the matrix equals its adjoint, to within rounding.
  bool is_hermitian(Context& ctx) const;

  SparseMatrix transpose(Context& ctx) const;
  /// The conjugate transpose.
  SparseMatrix adjoint(Context& ctx) const;
  /// y = Aᴴ·x. The first call builds and keeps the adjoint.
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) const;

  // These change values and keep the pattern. None of them allocates or waits.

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

  // For the library's own use.
  explicit SparseMatrix(std::shared_ptr<detail::SparseMap<T>> map);
  detail::SparseMap<T>& sparse() const;
};

/// A·B. Each entry is summed in order of the inner index, and is stored even where it cancels.
template <class T>
SparseMatrix<T> multiply(Context& ctx, const SparseMatrix<T>& a, const SparseMatrix<T>& b);

/// The places of a list of contributions to a matrix, sorted once so that the matrix can be filled
/// again and again on the device.
class Assembly {
 public:
  /// Contribution k goes to (row_indices[k], column_indices[k]). There are fewer than 2³².
  Assembly(Context& ctx, Index rows, Index cols, IndexArray row_indices, IndexArray column_indices);

  /// Sums the contributions to each entry, in the order of the list.
  template <class T>
  SparseMatrix<T> make_matrix(Context& ctx, const Array<T>& contributions) const;

  /// Like `make_matrix`, into a matrix that it made. It does not allocate, copy or wait.
  template <class T>
  void refill(Context& ctx, const Array<T>& contributions, SparseMatrix<T>& matrix) const;

 private:
  std::shared_ptr<const detail::TripletPlan> plan_;
};

}  // namespace ferrule
