#pragma once

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// A matrix without two habits that hide its nature: boundary rows that were replaced while their
// columns were kept, and a complex factor. Its inverse, over that factor, preconditions A as well
// as it does the matrix itself. Making one is collective.
template <Number T>
class NormalForm {
 public:
  // A is sparse.
  NormalForm(Context& ctx, const Operator<T>& a, bool is_self_adjoint);

  // It has A's pattern, and may be A.
  const SparseMatrix<T>& matrix() const { return matrix_; }
  // Whether it is so nearly Hermitian that it is best taken for that.
  bool is_self_adjoint() const { return is_self_adjoint_; }

  Operator<T> for_original(const Operator<T>& inverse) const;

 private:
  SparseMatrix<T> matrix_;
  T phase_{1};
  bool is_self_adjoint_ = true;
};

}  // namespace ferrule::detail
