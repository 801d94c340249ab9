#pragma once

#include <cstdint>
#include <ferrule/portable/number.hpp>

namespace ferrule::detail {

// A matrix is factored in panels of this many columns, and pivots are chosen within each. The bits
// of a factor depend on it.
inline constexpr int panel_width = 32;

// P·A·Q = L·D·U with unit triangles. For the first two, U = Lᴴ and Q = Pᵀ. For the last, Q = I.
enum class Factoring : std::uint8_t {
  definite,    // Cholesky's method with no square roots, and so no pivoting
  indefinite,  // Bunch and Kaufman's, where D has blocks of 2 × 2
  general,
};

// One row of D⁻¹ and of P.
template <class T>
struct Pivot {
  T inverse;
  T coupling;           // with the other row of a 2 × 2 block
  std::int8_t partner;  // the distance to that row, or zero
  std::int8_t source;   // the panel's row that has moved here
  std::int8_t sign;     // of an eigenvalue of D; zero if the pivot was too small, and replaced
};

}  // namespace ferrule::detail
