#pragma once

#include <ferrule/linalg/vector.hpp>
#include <ferrule/portable/detail/bits.hpp>

#include "linalg/sparse/pattern.hpp"
#include "precond/direct/structure.hpp"

namespace ferrule::detail {

template <class T>
FERRULE_INLINE T scaled(T x, int exponent) {
  const auto scale = static_cast<Real<T>>(power_of_two(exponent));
  if constexpr (is_complex<T>) {
    return {x.re * scale, x.im * scale};
  } else {
    return x * scale;
  }
}

// Keeps each scale, and its inverse, a normal number.
template <class T>
inline constexpr int most_scale_exponent = Limits<Real<T>>::single ? 120 : 1000;

template <class T>
struct Factors {
  std::shared_ptr<const Structure> structure;
  Array<T> entries;
  Array<Pivot<T>> pivots;
};

// The matrix is in one process.
template <class T>
Factors<T> factor(Context& ctx, std::shared_ptr<const Structure> structure, Factoring factoring,
                  const Pattern& pattern, const Array<T>& values);

// Of the pivots.
struct Inertia {
  Index positive;
  Index negative;
  Index replaced;

  FERRULE_INLINE friend Inertia operator+(Inertia a, Inertia b) {
    return {a.positive + b.positive, a.negative + b.negative, a.replaced + b.replaced};
  }
};

template <class T>
Inertia count_signs(Context& ctx, const Factors<T>& factors);

// The places of the pivots that were small beside an entry below their panel's diagonal block.
template <class T>
std::vector<Vertex> find_unstable_pivots(Context& ctx, const Factors<T>& factors);

// A solve needs a vector of this size.
inline Index work_size(const Structure& structure) {
  return structure.size() + structure.borders.size();
}

// x = A⁻¹·b, or A⁻ᴴ·b. x may be just a part, from `first` on. A graph can record it.
template <class T>
void substitute(Context& ctx, const Factors<T>& factors, bool is_adjoint, const Access<const T>& b,
                Array<T>& x, Array<T>& work, Index first = 0);

// The same for that many interleaved vectors, with as many times the work.
template <class T>
void substitute_wide(Context& ctx, const Factors<T>& factors, bool is_adjoint, int width,
                     const Array<T>& b, Array<T>& x, Array<T>& work);

}  // namespace ferrule::detail
