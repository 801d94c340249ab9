#pragma once

// What to try, and in which order. The choice rests on the matrix and the options alone, so it is
// the same on every device.

#include "solve/problem.hpp"

namespace ferrule::detail {

struct Step {
  Method method;
  Precond precond;

  // Jacobi must then take the diagonal's moduli.
  bool needs_positive_weights() const {
    return method == Method::minres && precond == Precond::jacobi;
  }
};

inline constexpr Step factoring_step{Method::gmres, Precond::direct};
// Most of an hour on one core. A larger factorisation must be asked for.
inline constexpr double most_automatic_flops = 1e14;

struct Plan {
  std::vector<Step> steps;  // best first
  // Whether a preconditioner of the user's is known to be Hermitian. Ours are if A is.
  bool trusts_preconditioner = true;
  // Whether multigrid was the policy's own choice for the first step.
  bool tries_multigrid = false;

  // Whether a factorisation is the last resort, and the iterations that cost about as much.
  bool may_factor = false;
  Index factoring_iterations = no_index;
  // The flops of a factorisation that take as long as an iteration.
  double iteration_flops = 0;

  // A choice that has proved wrong gives way to Jacobi, for later solves too.
  void give_up_multigrid() {
    if (std::exchange(tries_multigrid, false)) steps.front().precond = Precond::jacobi;
  }
};

// Both are collective.

template <class T>
Precond choose_preconditioner(Context& ctx, Problem<T>& problem, int block_size,
                              bool has_near_null_space);

// `m` is the user's preconditioner, if any.
template <class T>
Plan make_plan(Context& ctx, Problem<T>& problem, const std::optional<Operator<T>>& m,
               const SolveOptions& options, bool has_near_null_space);

}  // namespace ferrule::detail
