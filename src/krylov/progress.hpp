#pragma once

#include <ferrule/krylov/method.hpp>
#include <ferrule/portable/number.hpp>
#include <ferrule/portable/span.hpp>

namespace ferrule::detail {

// The latest residual norms stay on the device in a ring of this size.
inline constexpr Index history_capacity = 1024;

// Ends a method that has gone too long without lowering its residual.
struct Patience {
  double best_residual;
  Index best_iteration;
  Index allowance;

  FERRULE_INLINE bool runs_out(Index iteration, double residual) {
    if (residual < 0.99 * best_residual) {
      best_residual = residual;
      best_iteration = iteration;
    }
    return iteration - best_iteration > allowance;
  }
};

// The state of a run, kept on the device, where the decision to stop is made. So the count does not
// depend on how many iterations are queued at a time.
struct Progress {
  int has_stopped;  // first, since it gates the method's kernels
  Reason reason;
  Index iterations;
  Index limit;
  double residual;
  double target;
  double ceiling;
  Patience patience;

  // With no limit to its iterations or its patience.
  FERRULE_INLINE static Progress starting_from(double norm, double goal, double epsilon) {
    // Far below rounding, the estimate means nothing and would only underflow.
    return {0,
            Reason::converged,
            0,
            no_index,
            norm,
            larger(goal, norm * epsilon / 16),
            norm / epsilon,
            {norm, 0, no_index}};
  }

  FERRULE_INLINE void stop(Reason why) {
    has_stopped = 1;
    reason = why;
  }

  // Stops for `why`, unless it is NaN or infinity that has brought that about.
  template <class T>
  FERRULE_INLINE void stop(Reason why, T culprit) {
    stop(is_finite(culprit) ? why : Reason::not_finite);
  }

  FERRULE_INLINE void count_iteration(double norm, Span<double> history) {
    history[iterations++ & (history_capacity - 1)] = residual = norm;
    if (!(norm <= ceiling)) {
      stop(Reason::divergence, norm);
    } else if (norm <= target) {
      stop(Reason::converged);
    } else if (patience.runs_out(iterations, norm)) {
      stop(Reason::stagnation);
    } else if (iterations >= limit) {
      stop(Reason::iteration_limit);
    }
  }
};

}  // namespace ferrule::detail
