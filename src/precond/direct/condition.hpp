#pragma once

#include "linalg/sparse/sparse_map.hpp"
#include "precond/direct/factors.hpp"

namespace ferrule::detail {

// A lower bound of ‖A‖₁·‖A⁻¹‖₁ that is seldom off by more than a factor of three, from a few solves
// (Hager, 1984; Higham, 1988). The matrix is in one process.
template <class T>
double estimate_condition(Context& ctx, const SparseMap<T>& a, const Factors<T>& factors);

}  // namespace ferrule::detail
