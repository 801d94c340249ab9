#pragma once

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

// Assembly leaves errors of the size of an entry's neighbours, even where the entry has cancelled.
// They are asked for only where needed.
template <class T, class Neighbours>
FERRULE_INLINE bool differs_from_mirror(T entry, T mirror, const Neighbours& smaller_diagonal) {
  const Real<T> difference = modulus(entry - conj(mirror));
  if (difference == 0) return false;
  return !is_finite(difference) ||
         !(difference <= 256 * Limits<Real<T>>::epsilon *
                             larger(larger(modulus(entry), modulus(mirror)), smaller_diagonal()));
}

template <class T>
struct KnownDiagonals {
  T first;
  T second;

  FERRULE_INLINE Real<T> operator()() const { return smaller(modulus(first), modulus(second)); }
};

// Whether each entry of a square matrix equals its mirror image's conjugate, to within rounding.
template <class T>
bool mirrors_itself(Context& ctx, const Pattern& pattern, const Array<T>& values);

// The same for this rank's entries in other ranks' columns. Collective.
template <class T>
bool ghost_entries_are_mirrored(Context& ctx, const Pattern& pattern, const Array<T>& values);

}  // namespace ferrule::detail
