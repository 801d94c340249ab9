#pragma once

// Lets a preconditioner work in single precision inside a solve in double. Powers of two bring the
// matrix and each vector into its range, so they cost no accuracy. The functions are collective.

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

template <Number T>
using Single = std::conditional_t<is_complex<T>, Complex<float>, float>;

// The binary exponents between which lie the largest entries of the rows that have any.
struct RowSizes {
  int least;
  int most;

  int middle() const { return (least + most) / 2; }
  int spread() const { return most - least; }
};

// Beyond this, products of entries would leave the range of single precision.
inline constexpr int most_spread = 80;

template <class T>
RowSizes measure_row_sizes(Context& ctx, const SparseMap<T>& a);

// 2^exponent · x, rounded to the other type.
template <class To, class From>
Vector<To> converted(Context& ctx, const Vector<From>& x, int exponent);

template <class To, class From>
SparseMatrix<To> converted(Context& ctx, const SparseMap<From>& a, int exponent) {
  return make_matrix(a.pattern(), converted<To>(ctx, a.values(), exponent));
}

// Applies 2^exponent · M to vectors of another precision.
template <class T, class Inner>
Operator<T> in_other_precision(const Operator<Inner>& m, int exponent);

}  // namespace ferrule::detail
