#pragma once

#include "solve/correction.hpp"
#include "solve/diagnosis.hpp"
#include "solve/true_residual.hpp"

namespace ferrule::detail {

// One call of `solve`. It restarts a method from the true residual until that has converged or
// stops falling, and leaves in x the best that it has seen.
template <Number T>
class CheckedSolve {
 public:
  // `monitor_interval` is the shortest of any rank that has a monitor, or `no_index`.
  CheckedSolve(Context& ctx, Problem<T>& problem, Correction<T>& correction,
               const SolveOptions& options, Index monitor_interval, const Vector<T>& b,
               Vector<T>& x, SolveResult& result);

  // Set if there is nothing to run.
  std::optional<Reason> reason_at_start() const;

  // Goes on from the x so far, with the correction's preconditioner. It ends by that count of the
  // solve's iterations, or by the user's limit.
  Reason attempt(Method method, bool trusts_preconditioner, Index last_iteration);
  // For a preconditioner that needs one or two iterations, so that no more are queued in vain.
  void pause_at_each_iteration(bool pauses) { pauses_at_each_ = pauses; }
  bool could_gain_from_another_method(Reason reason) const;

  // Settles x, and the result's reason and residuals.
  Findings finish(Reason reason);

  // Null unless the monitor is running.
  std::optional<Vector<T>> current_solution(Context& ctx);

 private:
  using Request = typename Correction<T>::Request;

  struct Saved {
    Vector<T> x;
    Residual residual;
  };

  void renew_residual();
  bool needs_row_weights() const;
  Progress run(Request request, bool trusts_preconditioner);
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
  double first_ordinary_;
  double lowest_solvable_;
  std::optional<Saved> best_;  // while x is worse, for a restart's sake
  Index last_iteration_ = 0;
  int nudges_ = 0;
  bool pauses_at_each_ = false;
  bool is_monitoring_ = false;
  Findings findings_;
};

}  // namespace ferrule::detail
