#pragma once

#include "precond/kind.hpp"

namespace ferrule::detail {

// In the matrix's own kind of number, and for LU over both triangles.
struct FactorSize {
  double entries = 0;
  double flops = 0;
};

// The builder of `direct`, which can tell what a build would take. Its functions are collective.
template <Number T>
class FactorBuilder : public Builder<T> {
 public:
  // In the time of a few products. It is zero where the graph is unlike a mesh.
  virtual FactorSize guess_size(Context& ctx, const Operator<T>& a, bool is_hermitian) = 0;
  // The next build starts from this analysis. It throws `OutOfMemory` if the factors would not fit.
  virtual FactorSize analyse(Context& ctx, const Operator<T>& a) = 0;
  // Whether later builds keep pivots that may be all rounding. They are right for a matrix that is
  // only nearly singular.
  virtual void keep_small_pivots(bool keeps) = 0;
};

}  // namespace ferrule::detail
