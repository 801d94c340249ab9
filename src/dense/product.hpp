#pragma once

// C −= A·Bᵀ. Each entry is one chain of fused multiply-adds in order of the inner index, so any
// blocking gives the same bits. A complex term is two links: b's real part, and then its imaginary.

#include "dense/block.hpp"

namespace ferrule::detail {

template <class T>
struct Product {
  T* c;
  const T* a;
  const T* b;
  Index c_stride;
  Index stride;  // of A and B
  int rows;
  int columns;
  int depth;
  int most_above;  // entries that are further above the diagonal may be left out

  // At most `side` rows and columns from there.
  FERRULE_INLINE Product part(int row, int column, int side) const {
    return {c + row + column * c_stride,
            a + row,
            b + column,
            c_stride,
            stride,
            smaller(side, rows - row),
            smaller(side, columns - column),
            depth,
            most_above + row - column};
  }
};

// With the widest instructions that the processor has.
template <class T>
void subtract_product_on_host(const Product<T>& product);

FERRULE_INLINE float minus_product(float c, float a, float b) { return __builtin_fmaf(-a, b, c); }
FERRULE_INLINE double minus_product(double c, double a, double b) {
  return __builtin_fma(-a, b, c);
}

template <class R>
FERRULE_INLINE Complex<R> minus_product(Complex<R> c, Complex<R> a, Complex<R> b) {
  return {minus_product(minus_product(c.re, a.re, b.re), -a.im, b.im),
          minus_product(minus_product(c.im, a.im, b.re), a.re, b.im)};
}

// The portable form takes this many rows and columns at a time, with an item for each 4 × 4.
inline constexpr int portable_tile = 64;

template <class T>
FERRULE_INLINE void subtract_portable_tile(Team team, const Product<T>& p) {
  constexpr int each = 4;
  constexpr int side = portable_tile / each;
  team.for_each(side, side, [&](Index across, Index down) {
    if (down >= p.rows || across * each >= p.columns) return;
    // Past an edge it repeats the last row or column, so that the loop has no branch.
    int rows[each];
    int columns[each];
    T sums[each][each];
    FERRULE_UNROLL
    for (int k = 0; k < each; ++k) {
      rows[k] = smaller(static_cast<int>(down) + k * side, p.rows - 1);
      columns[k] = smaller(static_cast<int>(across) * each + k, p.columns - 1);
    }
    const auto for_own = [&](const auto& visit) {
      FERRULE_UNROLL
      for (int k = 0; k < each * each; ++k) {
        if (down + Index{k % each} * side < p.rows && across * each + k / each < p.columns)
          visit(sums[k / each][k % each], p.c[rows[k % each] + columns[k / each] * p.c_stride]);
      }
    };
    FERRULE_UNROLL
    for (int k = 0; k < each * each; ++k) sums[k / each][k % each] = T{};
    for_own([](T& sum, const T& entry) { sum = entry; });
    const T* a = p.a;
    const T* b = p.b;
    for (int inner = 0; inner < p.depth; ++inner, a += p.stride, b += p.stride) {
      FERRULE_UNROLL
      for (int k = 0; k < each * each; ++k) {
        T& sum = sums[k / each][k % each];
        sum = minus_product(sum, a[rows[k % each]], b[columns[k / each]]);
      }
    }
    for_own([](const T& sum, T& entry) { entry = sum; });
  });
}

template <class T>
FERRULE_INLINE void subtract_portable_product(Team team, const Product<T>& p) {
  for (int j = 0; j < p.columns; j += portable_tile) {
    for (int i = 0; i < p.rows; i += portable_tile) {
      if (j - i - portable_tile < p.most_above)
        subtract_portable_tile(team, p.part(i, j, portable_tile));
    }
  }
}

}  // namespace ferrule::detail
