#pragma once

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

// Whether each entry of a square matrix equals its mirror image's conjugate, to within rounding.
template <class T>
bool mirrors_itself(Context& ctx, const Pattern& pattern, const Array<T>& values);

// The same for this rank's entries in other ranks' columns. Collective.
template <class T>
bool ghost_entries_are_mirrored(Context& ctx, const Pattern& pattern, const Array<T>& values);

}  // namespace ferrule::detail
