#pragma once

#include <ferrule/portable/index.hpp>
#include <functional>
#include <vector>

namespace ferrule {

/// A Krylov method.
enum class Method : std::uint8_t {
  automatic,  ///< Chosen from the matrix. If it fails, the next one is tried.
  cg,         ///< Conjugate gradients, for Hermitian definite systems.
  minres,     ///< For Hermitian systems. The preconditioner must be positive definite.
  bicgstab,   ///< For any system.
  gmres,      ///< Restarted and flexible, for any system.
};

/// A preconditioner.
enum class Precond : std::uint8_t {
  automatic,     ///< Multigrid where it pays, or else Jacobi if the diagonal is known.
  none,          ///< The identity.
  jacobi,        ///< A zero on the diagonal counts as one.
  block_jacobi,  ///< Needs a sparse matrix. A singular block falls back to Jacobi.
  chebyshev,     ///< A polynomial in the Jacobi-scaled operator, for definite systems.
  amg,           ///< Smoothed-aggregation multigrid, for definite sparse matrices.
  user,          ///< Reported when the caller gave an operator.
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
const char* to_string(Precond precond);
const char* to_string(Reason reason);

/// The most unknowns at a node, and the most vectors in a near null space.
inline constexpr int max_block_size = 32;

/// New fields are only ever appended.
struct SolveOptions {
  /// Which method and preconditioner to use.
  Method method = Method::automatic;
  Precond precond = Precond::automatic;
  /// Converged means ‖b − Ax‖₂ ≤ max(rtol·‖b‖₂, atol).
  double rtol = 1e-8;
  double atol = 0;
  /// Over all methods tried.
  Index max_iterations = 100'000;
  /// GMRES's iterations between restarts, from 1 to 1000.
  int restart = 30;
  /// The unknowns at a node, which are consecutive rows; from 1 to 32. Zero takes 1 for multigrid,
  /// and for block Jacobi 6, which suits one, two, three or six.
  int block_size = 0;
  /// Whether A·1 = 0, as in a pure Neumann problem. The solution then has mean zero.
  bool constant_null_space = false;
  /// Whether to fill `SolveResult::history`.
  bool keep_history = false;
  /// Receives the iteration count and the method's estimate of the relative residual. Returning
  /// false, on any rank, stops the solve there.
  std::function<bool(Index iteration, double relative_residual)> monitor{};
  /// The iterations between the monitor's calls. Each call waits for the device.
  int monitor_interval = 1;
  /// Called every few iterations, with no further wait for the device. Throw from it to abandon the
  /// solve.
  std::function<void()> interrupt{};
};

/// One method's part in a solve.
struct Attempt {
  /// What ran, how it ended, and after how many iterations.
  Method method;
  Reason reason;
  Index iterations;
};

/// The size of one matrix of a multigrid hierarchy.
struct MultigridLevel {
  /// Its rows and stored entries.
  Index rows;
  Index nnz;
};

/// How a solve went. It is the same on every rank, but for the times.
struct SolveResult {
  /// Why it ended, and after how many iterations of all methods.
  Reason reason = Reason::converged;
  Index iterations = 0;
  /// ‖b − Ax‖₂, recomputed from the x that is returned.
  double residual = 0;
  /// The same over ‖b‖₂. For b = 0, it equals `residual`.
  double relative_residual = 0;
  /// What ran last. Never `automatic`.
  Method method = Method::cg;
  Precond precond = Precond::none;
  /// The methods that ran, in order.
  std::vector<Attempt> attempts;
  /// The residual norm at the start, and the method's estimate after each iteration.
  std::vector<double> history;
  /// Wall-clock times.
  double setup_seconds = 0;
  double solve_seconds = 0;

  /// Multigrid's, finest first. Empty with another preconditioner.
  std::vector<MultigridLevel> levels;
  /// Whether another number of ranks or another split could give other bits, as with multigrid.
  bool depends_on_split = false;

  /// Whether x meets the tolerance.
  bool converged() const { return reason == Reason::converged; }
  /// The entries of all levels over those of the finest.
  double operator_complexity() const;
};

}  // namespace ferrule
