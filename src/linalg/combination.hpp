#pragma once

// A small map's product with x + factor·y, for a kernel that has more to do.

#include "linalg/sparse/local_matrix.hpp"

namespace ferrule::detail {

template <class T>
struct CombinedElements {
  Elements<T> x;
  Real<T> factor;
  Elements<T> y;

  FERRULE_INLINE T operator()(Index i) const { return x(i) + factor * y(i); }
};

// Stores element i of A·v, and returns its term of vᴴAv.
template <class Rows, class T = typename Rows::Value>
struct MultiplyCombination {
  using IsScalarCode = void;
  static constexpr int resident_blocks = Rows::small_matrix_resident_blocks;

  FERRULE_INLINE T operator()(Index i, const Rows& rows, const Real<T>& factor, Span<const T> x,
                              Span<const T> y, Span<T> product) const {
    const CombinedElements<T> input{{x}, factor, {y}};
    const T weight = conj(input(i));
    return weight * (product[i] = rows.template times<Rows::small_matrix_depth>(i, input));
  }
};

// Calls use(rows), with the kernel argument that `MultiplyCombination` takes.
template <class T, class Use>
void with_rows_of(Context& ctx, SmallMap<T>& map, const Use& use) {
  static_cast<LocalMatrix<T>&>(map).with_rows(ctx, no_input<T>(), use);
}

}  // namespace ferrule::detail
