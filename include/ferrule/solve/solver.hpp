#pragma once

#include <ferrule/linalg/operator.hpp>
#include <ferrule/precond/hints.hpp>
#include <ferrule/precond/preconditioner.hpp>
#include <ferrule/solve/options.hpp>

namespace ferrule {

namespace detail {
template <Number T>
class SolverState;
}

/// Which system a solve is for: A·x = b, Aᵀ·x = b or Aᴴ·x = b.
enum class Orientation : std::uint8_t { plain, transposed, adjoint };

/// Solves A·x = b, and keeps its set-up for further right-hand sides. If A's values have changed,
/// the next solve updates the set-up. One thread uses a solver at a time.
template <Number T>
class Solver {
 public:
  /// The set-up waits for the first solve.
  explicit Solver(const Operator<T>& a, const SolveOptions& options = default_options<T>());
  /// `preconditioner` applies an approximation of A⁻¹, as those of `amg` and the other factories
  /// do. The solver never refreshes it.
  Solver(const Operator<T>& a, const Operator<T>& preconditioner,
         const SolveOptions& options = default_options<T>());

  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  ~Solver();

  /// Replaces all hints. The automatic policy and the preconditioners read them.
  void set_hints(SystemHints<T> hints);
  /// Replaces that one hint.
  void set_near_null_space(std::vector<Vector<T>> vectors);

  /// Replaces the options of these names for later solves, and keeps the set-up.
  void set_tolerance(double rtol, double atol = 0);

  /// Starts from the x that it is given. Not converging is a result, not an exception.
  [[nodiscard]] SolveResult solve(Context& ctx, const Vector<T>& b, Vector<T>& x);
  /// Every orientation uses the one set-up. An operator's function needs its adjoint for the
  /// others.
  [[nodiscard]] SolveResult solve_oriented(Context& ctx, const Vector<T>& b, Vector<T>& x,
                                           Orientation orientation);
  /// Solves for each column, and reads the matrix and the preconditioner once for many. A column
  /// has the bits of its own solve with that method and preconditioner. Each result's times are the
  /// whole call's.
  [[nodiscard]] std::vector<SolveResult> solve_columns(
      Context& ctx, const MultiVector<T>& b, MultiVector<T>& x,
      Orientation orientation = Orientation::plain);

  /// The x that the solve has reached. Only its monitor may ask, which hears of each column in
  /// turn.
  Vector<T> current_solution(Context& ctx) const;

 private:
  detail::SolverState<T>& state() const;

  std::shared_ptr<detail::SolverState<T>> state_;
};

/// The factory that `options.precond` names, with `block_size` and `precond_options`: for a choice
/// that is made at run time.
template <class T>
Preconditioner<T> make_preconditioner(Context& ctx, const Operator<T>& a,
                                      const SolveOptions& options,
                                      detail::Given<SystemHints<T>> hints = {});

/// One solve with a `Solver` of its own.
template <class T>
[[nodiscard]] SolveResult solve(Context& ctx, const detail::Given<Operator<T>>& a,
                                const Vector<T>& b, Vector<T>& x,
                                const SolveOptions& options = default_options<T>()) {
  return Solver<T>(a, options).solve(ctx, b, x);
}

/// The same for several right-hand sides.
template <class T>
[[nodiscard]] std::vector<SolveResult> solve_columns(
    Context& ctx, const detail::Given<Operator<T>>& a, const MultiVector<T>& b, MultiVector<T>& x,
    const SolveOptions& options = default_options<T>()) {
  return Solver<T>(a, options).solve_columns(ctx, b, x);
}

/// One solve with an operator as the preconditioner.
template <class T>
[[nodiscard]] SolveResult solve(Context& ctx, const detail::Given<Operator<T>>& a,
                                const detail::Given<Operator<T>>& preconditioner,
                                const Vector<T>& b, Vector<T>& x,
                                const SolveOptions& options = default_options<T>()) {
  return Solver<T>(a, preconditioner, options).solve(ctx, b, x);
}

}  // namespace ferrule
