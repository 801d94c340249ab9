#pragma once

// The passes of the checked solve. Those that return a value are collective, and wait.

#include "linalg/linear_map.hpp"
#include "linalg/several_sums.hpp"

namespace ferrule::detail {

struct ResidualSize {
  double norm;
  double largest_x;  // among its real and imaginary parts; NaN passes through
};

// r = b − r, where r holds A·x.
template <class T>
ResidualSize subtract_from(Context& ctx, const Vector<T>& b, const Vector<T>& x, Vector<T>& r);

// r = b − A·x, as if in twice the precision. It is several times slower than a product.
template <class T>
void accurate_residual(Context& ctx, const SparseMap<T>& a, const Vector<T>& b, const Vector<T>& x,
                       Vector<T>& r);

// |A|·|x| + |b|
template <class T>
Vector<T> sums_of_moduli(Context& ctx, const SparseMap<T>& a, const Vector<T>& b,
                         const Vector<T>& x);

// The norms of r and of b, with each element over its row's scale. A scale of zero drops it.
template <class T>
Both<double> row_scaled_norms(Context& ctx, const Array<Real<T>>& scales, const Vector<T>& r,
                              const Vector<T>& b);

// For each row, the least power of two that is at least 1 and at least `reference` over its scale,
// as far as the number type has room.
template <class T>
Vector<T> row_weights(Context& ctx, const Layout& layout, const Array<Real<T>>& scales,
                      double reference);

// x = 2^exponent · x + addend, for exponents whose power may be out of range. The addend may be
// null.
template <class T>
void scale_by_power_of_two(Context& ctx, int exponent, Vector<T>& x,
                           const Given<Vector<T>>* addend);

}  // namespace ferrule::detail
