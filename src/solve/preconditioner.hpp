#pragma once

#include <memory>

#include "linalg/linear_map.hpp"

namespace ferrule::detail {

// Either a weight for each row, which the methods fuse into their passes, or a general map.
template <Number T>
struct Preconditioner {
  Vector<T> weights;  // empty for the identity, and when there is a map
  std::shared_ptr<LinearMap<T>> map;

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) const {
    if (map) {
      map->apply(ctx, r, z);
    } else if (weights.empty()) {
      copy(ctx, r, z);
    } else {
      pointwise_multiply(ctx, weights, r, z);
    }
  }
};

template <class T>
FERRULE_INLINE T weighted(Span<const T> weights, Index i, T value) {
  return weights.empty() ? value : weights[i] * value;
}

template <class T>
FERRULE_INLINE T inverse_or_one(T entry) {
  return entry == T{0} ? T{1} : T{1} / entry;
}

// One over each diagonal entry, or with `positive`, over its modulus.
template <class T>
Vector<T> jacobi_weights(Context& ctx, Vector<T> diagonal, bool positive);

template <class T>
std::shared_ptr<LinearMap<T>> make_block_jacobi(Context& ctx, SparseMap<T>& matrix, int block_size);

}  // namespace ferrule::detail
