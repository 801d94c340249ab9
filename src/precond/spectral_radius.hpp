#pragma once

#include "linalg/linear_map.hpp"

namespace ferrule::detail {

// Of |weights|∘A, estimated from below. It waits.
template <class T>
double spectral_radius(Context& ctx, LinearMap<T>& a, const Vector<T>& weights, int lanczos_steps);

}  // namespace ferrule::detail
