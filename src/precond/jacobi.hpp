#pragma once

#include <ferrule/linalg/operator.hpp>

namespace ferrule::detail {

template <class T>
FERRULE_INLINE T inverse_or_one(T entry) {
  return entry == T{0} ? T{1} : T{1} / entry;
}

// One over each diagonal entry, or over its modulus. `user` names who needs them, for the error.
template <class T>
Vector<T> jacobi_weights(Context& ctx, const char* user, const Operator<T>& a,
                         bool absolute = false);

}  // namespace ferrule::detail
