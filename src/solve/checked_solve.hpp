#pragma once

#include "solve/correction.hpp"
#include "solve/diagnosis.hpp"
#include "solve/rate_of_convergence.hpp"
#include "solve/supervisor.hpp"
#include "solve/true_residual.hpp"

namespace ferrule::detail {

struct AttemptRules {
  Method method;
  int restart;
  // Whether the preconditioner is known to be Hermitian, if A is.
  bool trusts_preconditioner;
  Index most_iterations;
  Supervisor* supervisor;  // or null
  bool may_start_over;
  bool is_long_shot;
};

// The solve for one right-hand side. It restarts a method from the true residual until that has
// converged or stops falling, and leaves in x the best that it has seen.
template <Number T>
class CheckedSolve {
 public:
  // `monitor_interval` is the shortest of any rank that has a monitor, or `no_index`.
  CheckedSolve(Context& ctx, Problem<T>& problem, Correction<T>& correction,
               const SolveOptions& options, Index monitor_interval, const Vector<T>& b,
               Vector<T>& x, SolveResult& result);

  bool has_work() const { return !ending_; }

  // Each goes on from its x so far, with the corrections' system.
  static void attempt_together(Context& ctx, std::span<CheckedSolve* const> columns,
                               const AttemptRules& rules);
  // Of the latest attempt, or else at the start.
  Reason ending() const { return ending_.value_or(Reason::iteration_limit); }
  bool could_gain_from_another_method() const;
  // Whether the tolerance is missed by no more than rounding explains.
  bool is_at_precision();

  // Goes back to the first x, so that a new preconditioner gives the bits that it would alone. The
  // attempts so far must have allowed for that.
  void start_over();

  SolveResult& result() { return result_; }

  // Settles x, and the result's reason and residuals.
  Findings finish();

  // Null unless the monitor is running.
  std::optional<Vector<T>> current_solution(Context& ctx);

 private:
  using Request = typename Correction<T>::Request;

  struct Saved {
    Vector<T> x;
    Residual residual;
  };

  // The state of an attempt, from one run to the next.
  struct Course {
    AttemptRules rules{};
    Index first_iteration = 0;
    Index last_iteration = 0;
    Request request{};
    bool is_fresh = true;
    int futile = 0;  // restarts in a row
    // Whether the method needs a symmetry that is not known.
    bool is_in_doubt = false;
    Index checkpoint = no_index;
    RateOfConvergence rate{};
  };

  void begin_attempt(const AttemptRules& rules);
  // Each of these may end the attempt.
  std::optional<Request> plan_run();
  std::optional<Reason> conclude_run(const Request& request, const Progress& end);

  void begin_from(const Residual& residual);
  void renew_residual();
  bool needs_row_weights() const;
  double backward_error();
  bool has_moved_on() const;

  Request with_watching(Request request);
  bool watch(const Progress& now);
  void pass_checkpoint(const Progress& now);
  bool report(const Progress& now);

  bool is_at_limit(const Progress& end) const;

  // A trial is the measure of the correction's outcome.
  Residual measure_outcome();
  bool take_outcome(const Residual& trial, const Request& request, const Progress& end);
  bool contradicts_null_space(const Residual& trial, const Progress& end);
  bool has_passed_its_best(const Residual& trial, const Request& request,
                           const Progress& end) const;
  Residual go_back_to_best(const Residual& trial, Request request, const Progress& end);
  Residual shorten_step();
  bool keep_if_useful(const Residual& trial, Reason ending);

  Context& ctx_;
  Problem<T>& problem_;
  Correction<T>& correction_;
  const SolveOptions& options_;
  Index monitor_interval_;
  const Vector<T>& b_;
  Vector<T>& x_;
  SolveResult& result_;

  TrueResidual<T> true_residual_;
  Residual residual_;  // of x
  bool r_is_current_ = true;
  std::optional<double> backward_error_;  // of x
  double first_ordinary_ = 0;
  double lowest_solvable_ = 0;
  std::optional<Saved> best_;         // while x is worse, for a restart's sake
  std::optional<Vector<T>> first_x_;  // once x has changed, if it may start over
  Course course_;
  std::optional<Reason> ending_;
  int nudges_ = 0;
  bool is_monitoring_ = false;
  bool was_stopped_ = false;  // by the monitor
  Findings findings_;
};

}  // namespace ferrule::detail
