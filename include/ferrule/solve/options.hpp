#pragma once

#include <ferrule/krylov/method.hpp>
#include <ferrule/portable/number.hpp>
#include <ferrule/precond/report.hpp>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

/// A preconditioner that the solver makes from A, and renews whenever A changes.
enum class Precond : std::uint8_t {
  automatic,     ///< Jacobi or multigrid, and with the automatic method, any that suits.
  none,          ///< The identity.
  jacobi,        ///< A zero on the diagonal counts as one.
  block_jacobi,  ///< Needs a sparse matrix. A singular block falls back to Jacobi.
  chebyshev,     ///< A polynomial in the Jacobi-scaled operator, for definite systems.
  amg,           ///< Algebraic multigrid, for diffusion, convection and elasticity.
  user,          ///< Reported when the caller gave an operator.
  direct,        ///< A factorisation of a sparse matrix, which the method then refines.
  ilu,           ///< An incomplete factorisation of a sparse matrix.
  schur,         ///< A block triangle, for saddle points.
  ams,           ///< For edge elements. It needs the hints `gradient` and `coordinates`.
};

/// The name that the command line uses.
const char* to_string(Precond precond);

/// New fields are only ever appended.
struct SolveOptions {
  /// Which method and preconditioner to use.
  Method method = Method::automatic;
  Precond precond = Precond::automatic;
  /// Converged means ‖b − Ax‖₂ ≤ max(rtol·‖b‖₂, atol), and see `row_scaled_factor`.
  double rtol = 1e-8;
  double atol = 0;
  /// Over all methods tried.
  Index max_iterations = 100'000;
  /// GMRES's iterations between restarts, from 1 to 1000.
  int restart = 30;
  /// The unknowns at a node, which are consecutive rows; from 1 to 32. With zero, multigrid follows
  /// the hints, and block Jacobi takes 6, which suits one, two, three or six.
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
  /// With each row of a sparse matrix divided by its largest entry, the relative residual must be
  /// within this many times the tolerance too. Zero drops that test.
  double row_scaled_factor = 100;
  /// The preconditioners' own options, such as {{"amg.smoother.degree", "4"}}.
  OptionMap precond_options{};
};

/// What a solve with no options uses. In single precision, `rtol` is 1e-5.
template <Number T>
SolveOptions default_options() {
  return sizeof(Real<T>) == sizeof(float) ? SolveOptions{.rtol = 1e-5} : SolveOptions{};
}

/// One row of the option table. New fields are only ever appended.
struct OptionInfo {
  /// Such as "rtol" or "amg.smoother.degree".
  std::string key;
  /// "integer", "real", "boolean" or "choice".
  std::string type;
  std::string default_value;
  /// Such as "1 to 1000", or the choices with ", " between them.
  std::string range;
  std::string help;
};

/// Every option that can be given as text.
std::vector<OptionInfo> option_table();

/// Sets one option. An unknown key or a bad value throws `UsageError`, which names the nearest key
/// or the range. Case does not matter, and `-` and `_` are alike.
void set_option(SolveOptions& options, std::string_view key, std::string_view value);

/// Applies settings such as "method=cg amg.smoother.degree=4" to `options`. White space, commas or
/// semicolons separate them.
SolveOptions parse_options(std::string_view settings, SolveOptions options = {});

/// The solver's own options as text, with those of the preconditioners that have been set.
OptionMap option_values(const SolveOptions& options);

/// One method's part in a solve.
struct Attempt {
  /// What ran, how it ended, and after how many iterations.
  Method method;
  Reason reason;
  Index iterations;
};

/// The choice behind an attempt. New fields are only ever appended.
struct AttemptChoice {
  Precond precond;
  /// Why the policy made it, in words. Empty where the options left no choice.
  std::string why;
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
  /// Whether another number of ranks or another split could give other bits, as with `ilu`.
  bool depends_on_split = false;
  /// Why it failed, or why it was slow, in words that a user can act on. Often empty otherwise.
  std::string message;
  /// Options that repeat it, with no callbacks. Where one attempt gave x, `automatic` is resolved.
  SolveOptions options;
  /// Those of `direct`, if it ran.
  FactorReport factors;
  /// Where a solve with a sparse matrix has not converged, ‖b − Ax‖₂ / ‖|A|·|x| + |b|‖₂. Near the
  /// number type's epsilon, no solver could do much better. Otherwise zero.
  double backward_error = 0;
  /// One for each of `attempts`.
  std::vector<AttemptChoice> choices;

  /// Whether x meets the tolerance.
  bool converged() const { return reason == Reason::converged; }
  /// The entries of all levels over those of the finest.
  double operator_complexity() const;
};

}  // namespace ferrule
