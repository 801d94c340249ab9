#pragma once

#include "linalg/sparse/matrix_product.hpp"
#include "precond/part.hpp"

namespace ferrule::detail {

// Of the matrix [F E; B C].
template <Number T>
struct Blocks {
  SparseMatrix<T> f;
  SparseMatrix<T> e;
  SparseMatrix<T> b;
  SparseMatrix<T> c;
};

// Approximates the inverse of S = B·F⁻¹·E − C, and keeps its patterns for new values.
template <Number T>
class Complement {
 public:
  Complement(const SchurOptions& options, const Hints<T>& hints);

  // Collective.
  Operator<T> build(Context& ctx, const Blocks<T>& blocks, const Operator<T>& f_inverse);
  // That of S's diagonal, as the latest call found it.
  Real<T> sign() const { return sign_; }

 private:
  Operator<T> invert(Context& ctx, Part<T>& part, const SparseMatrix<T>& matrix);
  Operator<T> invert_given(Context& ctx, const SparseMatrix<T>& l);
  Operator<T> invert_rough_part(Context& ctx, const SparseMatrix<T>& c,
                                const SparseMatrix<T>& product, const SparseMatrix<T>& l);

  SchurApproximation approximation_;
  std::optional<Operator<T>> given_;
  MatrixProduct product_;
  Part<T> of_product_;
  Part<T> of_rough_part_;
  Real<T> sign_ = 1;
};

// 1 or −1, as the real part of the trace is. Collective.
template <class T>
Real<T> sign_of_trace(Context& ctx, const SparseMatrix<T>& a);

}  // namespace ferrule::detail
