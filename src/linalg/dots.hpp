#pragma once

#include <ferrule/linalg/vector.hpp>

namespace ferrule::detail {

// A vector that starts part-way through an array.
template <class T>
struct VectorSlice {
  const Array<T>* array;
  Index first;
};

// The dots of x with each y go to the start of `with_x`. Those of the last y with each y, which
// need no further pass, go to that of `with_last`. Sizes are not checked.
template <Number T>
void dots_and_overlaps(Context& ctx, const Vector<T>& x, const std::vector<VectorSlice<T>>& ys,
                       Array<T>& with_x, Array<T>& with_last);

}  // namespace ferrule::detail
