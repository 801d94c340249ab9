#pragma once

#include <ferrule/linalg/vector.hpp>

namespace ferrule::detail {

// A vector that starts part-way through an array.
template <class T>
struct VectorSlice {
  const Array<T>* array;
  Index first;
};

// `dots`, with no check of sizes.
template <Number T>
void dots_with_slices(Context& ctx, const Vector<T>& x, const std::vector<VectorSlice<T>>& ys,
                      Array<T>& results);

}  // namespace ferrule::detail
