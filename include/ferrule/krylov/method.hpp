#pragma once

#include <cstdint>

namespace ferrule {

/// A Krylov method.
enum class Method : std::uint8_t {
  automatic,   ///< Chosen from the matrix. If it fails, the next one is tried.
  cg,          ///< Conjugate gradients, for Hermitian definite systems.
  minres,      ///< For Hermitian systems. The preconditioner must be positive definite.
  bicgstab,    ///< For any system.
  gmres,       ///< Restarted and flexible, for any system.
  refinement,  ///< x += M·(b − A·x), for a preconditioner that is nearly exact, as `direct` is.
};

/// Why a solve ended.
enum class Reason : std::uint8_t {
  converged,        ///< The recomputed residual meets the tolerance.
  iteration_limit,  ///< It reached `max_iterations`.
  stagnation,       ///< The residual stopped falling, as it does at the limit of the precision.
  divergence,       ///< The residual grew without bound.
  breakdown,        ///< The method would divide by zero, and restarting did not help.
  indefinite,       ///< The operator or preconditioner is not definite, as the method needs.
  not_finite,       ///< The input or an iterate holds NaN or infinity.
  inconsistent,     ///< b has a part in the null space; x is the least-squares solution.
  stopped,          ///< The monitor said so.
};

/// The names that the command line uses.
const char* to_string(Method method);
const char* to_string(Reason reason);

}  // namespace ferrule
