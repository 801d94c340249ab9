#include "solve/checked_solve.hpp"

#include <cmath>

#include "linalg/number_types.hpp"
#include "runtime/collectives.hpp"

namespace ferrule::detail {
namespace {

// The restarts in a row that may fail to lower the true residual by a tenth.
constexpr int most_futile_restarts = 4;

// The residual with scaled rows jumps about from one iteration to the next. Where it misses by no
// more than this factor, runs of 1, 2, 4 and 8 iterations come before the rows are weighted.
constexpr double near_miss = 4;
constexpr int most_nudges = 4;

// CG lowers the error at every step, even while its residual does not fall.
Index patience_of(const AttemptRules& rules, Index rows, bool is_nearly_exact) {
  if (is_nearly_exact) return 60;
  if (rules.is_long_shot) return 300;
  return rules.method == Method::cg ? 1000 + 10 * rows : 2000 + rows / 10;
}

// For CG and MINRES, where the system is not Hermitian. The host looks into that half-way, which is
// early enough however far ahead the device is.
constexpr Index short_patience = 200;
static_assert(short_patience / 2 > 2 * Runner::longest_lag);

// Of a run that is not to be restarted.
Reason failure_of(const Progress& end, const Residual& trial) {
  if (end.reason == Reason::converged) return Reason::stagnation;
  if (end.reason != Reason::iteration_limit) return end.reason;
  return trial.is_finite() ? Reason::divergence : Reason::not_finite;
}

}  // namespace

template <Number T>
CheckedSolve<T>::CheckedSolve(Context& ctx, Problem<T>& problem, Correction<T>& correction,
                              const SolveOptions& options, Index monitor_interval,
                              const Vector<T>& b, Vector<T>& x, SolveResult& result)
    : ctx_(ctx),
      problem_(problem),
      correction_(correction),
      options_(options),
      monitor_interval_(monitor_interval),
      b_(b),
      x_(x),
      result_(result),
      true_residual_(ctx, problem, b, options, correction.outcome(), correction.r()),
      residual_(true_residual_.measure(ctx, x, correction.r())) {
  if (true_residual_.ordinary_b_norm() == 0 && !residual_.is_converged) {
    // The solution is zero, and no iteration would reach that exactly.
    fill(ctx, x, 0);
    residual_ = true_residual_.measure(ctx, x, correction.r());
  }
  begin_from(residual_);
  if (options.keep_history) result.history.push_back(residual_.solvable);
  if (!std::isfinite(true_residual_.b_norm()) || !residual_.is_finite()) {
    ending_ = Reason::not_finite;
  } else if (residual_.is_converged) {
    ending_ = Reason::converged;
  }
}

template <Number T>
void CheckedSolve<T>::begin_from(const Residual& residual) {
  first_ordinary_ = residual.ordinary;
  lowest_solvable_ = residual.solvable;
  nudges_ = 0;
  correction_.set_row_weights(std::nullopt);
}

template <Number T>
void CheckedSolve<T>::start_over() {
  if (first_x_) {
    if (!best_ || residual_.ordinary < best_->residual.ordinary)
      best_ = Saved{x_.clone(ctx_), residual_};
    copy(ctx_, *first_x_, x_);
    first_x_.reset();
    backward_error_.reset();
  }
  findings_ = {};
  true_residual_.start_over();
  renew_residual();
  begin_from(residual_);
}

template <Number T>
void CheckedSolve<T>::renew_residual() {
  residual_ = true_residual_.measure(ctx_, x_, correction_.r());
  r_is_current_ = true;
}

template <Number T>
bool CheckedSolve<T>::needs_row_weights() const {
  return !true_residual_.weighs_rows() && residual_.row_scaled_excess > options_.row_scaled_factor;
}

template <Number T>
bool CheckedSolve<T>::has_moved_on() const {
  return course_.rules.supervisor != nullptr && course_.rules.supervisor->has_moved_on();
}

template <Number T>
void CheckedSolve<T>::attempt_together(Context& ctx, std::span<CheckedSolve* const> columns,
                                       const AttemptRules& rules) {
  for (CheckedSolve* column : columns) column->begin_attempt(rules);
  std::vector<CheckedSolve*> active(columns.begin(), columns.end());
  while (!active.empty()) {
    std::vector<CheckedSolve*> running;
    std::vector<Request> requests;
    std::vector<typename Correction<T>::Run> runs;
    for (CheckedSolve* column : active) {
      const std::optional<Request> request = column->plan_run();
      if (!request) continue;
      running.push_back(column);
      requests.push_back(*request);
      runs.push_back({&column->correction_, &column->x_, column->with_watching(*request),
                      [column](const Progress& now) { return column->watch(now); }});
    }
    Correction<T>::run_together(ctx, runs);
    active.clear();
    for (std::size_t k = 0; k < runs.size(); ++k) {
      running[k]->ending_ = running[k]->conclude_run(requests[k], runs[k].end);
      if (running[k]->has_work()) active.push_back(running[k]);
    }
  }
}

template <Number T>
void CheckedSolve<T>::begin_attempt(const AttemptRules& rules) {
  const Index done = result_.iterations;
  course_ = {rules, done, done + smaller(rules.most_iterations, options_.max_iterations - done)};
  const Index first_look = rules.supervisor ? rules.supervisor->next_checkpoint(0) : no_index;
  course_.checkpoint = first_look == no_index ? no_index : done + first_look;
  ending_.reset();
  result_.method = rules.method;
  correction_.set_method(rules.method, rules.restart);
}

template <Number T>
auto CheckedSolve<T>::plan_run() -> std::optional<Request> {
  ending_ = Reason::iteration_limit;
  if (result_.iterations >= course_.last_iteration || has_moved_on()) return std::nullopt;
  const bool is_nudge = needs_row_weights() && nudges_ < most_nudges &&
                        residual_.row_scaled_excess <= near_miss * options_.row_scaled_factor;
  if (needs_row_weights() && !is_nudge) {
    correction_.set_row_weights(true_residual_.weigh_rows(ctx_));
    renew_residual();
    lowest_solvable_ = residual_.solvable;
    course_.is_fresh = true;
  }
  if (!r_is_current_) renew_residual();
  Request& request = course_.request;
  request.norm = residual_.solvable;
  ending_ = Reason::stagnation;
  if (request.norm == 0 || !std::isfinite(request.norm)) return std::nullopt;
  ending_.reset();
  if (std::exchange(course_.is_fresh, false)) {
    request.target = true_residual_.target();
    request.patience = {request.norm, result_.iterations,
                        patience_of(course_.rules, problem_.rows(), correction_.is_nearly_exact())};
    course_.futile = 0;
    course_.rate = RateOfConvergence({result_.iterations, request.norm});
  }
  request.first_iteration = result_.iterations;
  request.last_iteration = course_.last_iteration;
  if (!is_nudge) return request;
  Request nudge = request;
  nudge.target = 0;
  nudge.last_iteration =
      smaller(course_.last_iteration, result_.iterations + (Index{1} << nudges_++));
  return nudge;
}

template <Number T>
std::optional<Reason> CheckedSolve<T>::conclude_run(const Request& request, const Progress& end) {
  const Residual trial = measure_outcome();
  if (contradicts_null_space(trial, end)) {
    findings_.has_no_null_space = true;
    keep_if_useful(trial, Reason::breakdown);
    return Reason::breakdown;
  }
  if (has_moved_on() && !was_stopped_) {
    keep_if_useful(trial, Reason::stagnation);
    return residual_.is_converged ? Reason::converged : Reason::iteration_limit;
  }
  const bool is_kept = take_outcome(trial, request, end);

  if (residual_.is_converged) return Reason::converged;
  if (true_residual_.has_null_space() && residual_.solvable <= true_residual_.target() &&
      residual_.ordinary > 2 * residual_.solvable) {
    return Reason::inconsistent;
  }
  if (is_at_limit(end)) return Reason::iteration_limit;
  Request& next = course_.request;
  next.patience = {end.patience.best_residual, end.patience.best_iteration,
                   next.patience.allowance};
  if (end.reason == Reason::iteration_limit && is_kept) return std::nullopt;  // a cycle's end

  course_.futile = residual_.solvable < 0.9 * request.norm ? 0 : course_.futile + 1;
  // A restart from the same residual would break down in the same way.
  const bool varies =
      end.reason == Reason::breakdown && result_.method == Method::bicgstab && course_.futile > 0;
  const bool may_restart = end.reason == Reason::converged || end.reason == Reason::breakdown;
  if (!may_restart || !(is_kept || varies) || course_.futile >= most_futile_restarts)
    return failure_of(end, trial);
  if (varies) ++next.variation;
  if (end.reason != Reason::converged) return std::nullopt;

  // The estimate met the target but the true residual did not, so aim lower.
  next.target = true_residual_.target() / 2;
  if (residual_.meets_tolerance || true_residual_.weighs_rows() || !(backward_error() > 0))
    return std::nullopt;
  const double rounding = Limits<Real<T>>::epsilon * residual_.ordinary / backward_error();
  if (residual_.ordinary <= rounding / 2 && residual_.ordinary > 4 * true_residual_.target())
    return Reason::stagnation;
  next.target = larger(next.target, rounding / 64);
  return std::nullopt;
}

template <Number T>
auto CheckedSolve<T>::with_watching(Request request) -> Request {
  const bool needs_symmetry = result_.method == Method::cg || result_.method == Method::minres;
  course_.is_in_doubt = needs_symmetry &&
                        !(course_.rules.trusts_preconditioner && problem_.is_known_hermitian()) &&
                        request.patience.allowance > short_patience;
  if (course_.is_in_doubt) {
    request.patience.allowance = short_patience;
    request.patience.best_iteration = request.first_iteration;
  }
  const bool pauses = monitor_interval_ != no_index || options_.keep_history;
  // After a factorisation, an iteration that is queued in vain has many launches.
  request.pauses = {correction_.is_nearly_exact() ? 1
                    : pauses                      ? monitor_interval_
                                                  : 0,
                    course_.checkpoint};
  return request;
}

// Returns whether the run goes on.
template <Number T>
bool CheckedSolve<T>::watch(const Progress& now) {
  if (course_.is_in_doubt && now.has_stopped == 0 &&
      now.iterations - now.patience.best_iteration >= short_patience / 2) {
    course_.is_in_doubt = false;
    if ((course_.rules.trusts_preconditioner && problem_.is_hermitian(ctx_)) ||
        correction_.is_hermitian_from(ctx_, b_)) {
      correction_.set_allowance(ctx_, course_.request.patience.allowance);
    } else {
      findings_.is_not_hermitian = true;
    }
  }
  was_stopped_ = !report(now);
  if (options_.interrupt) options_.interrupt();
  if (!was_stopped_ && now.iterations >= course_.checkpoint) pass_checkpoint(now);
  return !was_stopped_ && !has_moved_on();
}

template <Number T>
void CheckedSolve<T>::pass_checkpoint(const Progress& now) {
  Supervisor& supervisor = *course_.rules.supervisor;
  const Index done = now.iterations - course_.first_iteration;
  const double reachable =
      larger(course_.request.target, Limits<Real<T>>::epsilon * true_residual_.ordinary_b_norm());
  const bool is_done = now.has_stopped != 0 && now.reason == Reason::converged;
  if (!is_done && now.iterations < course_.last_iteration) {
    supervisor.consider(
        ctx_, done,
        course_.rate.remaining({now.iterations, now.patience.best_residual}, reachable));
  }
  const Index next = supervisor.next_checkpoint(done);
  course_.checkpoint = next == no_index ? no_index : course_.first_iteration + next;
  correction_.set_checkpoint(course_.checkpoint);
}

// Returns whether the monitor lets the solve go on.
template <Number T>
bool CheckedSolve<T>::report(const Progress& now) {
  const Index before = std::exchange(result_.iterations, now.iterations);
  if (now.iterations == before) return true;
  if (options_.keep_history) correction_.append_history({before, now.iterations}, result_.history);
  if (now.iterations % monitor_interval_ != 0) return true;
  is_monitoring_ = true;
  const bool stops =
      options_.monitor &&
      !options_.monitor(now.iterations, now.residual / true_residual_.ordinary_b_norm());
  is_monitoring_ = false;
  return !is_true_anywhere(group_of(problem_.layout()), stops);
}

template <Number T>
std::optional<Vector<T>> CheckedSolve<T>::current_solution(Context& ctx) {
  if (!is_monitoring_) return std::nullopt;
  return correction_.preview(ctx, x_);
}

template <Number T>
bool CheckedSolve<T>::could_gain_from_another_method() const {
  const Reason reason = ending();
  if (reason == Reason::converged || result_.iterations >= options_.max_iterations ||
      reason == Reason::inconsistent || reason == Reason::stopped || findings_.has_no_null_space) {
    return false;
  }
  return needs_row_weights() ||
         residual_.solvable > 16 * Limits<Real<T>>::epsilon * true_residual_.ordinary_b_norm();
}

template <Number T>
double CheckedSolve<T>::backward_error() {
  if (backward_error_) return *backward_error_;
  const double terms = residual_.is_finite() ? true_residual_.size_of_terms(ctx_, x_) : 0;
  return backward_error_.emplace(terms > 0 ? residual_.ordinary / terms : 0);
}

template <Number T>
bool CheckedSolve<T>::is_at_precision() {
  return !residual_.meets_tolerance && !residual_.is_swamped && backward_error() > 0 &&
         backward_error() <= 2 * Limits<Real<T>>::epsilon;
}

template <Number T>
Findings CheckedSolve<T>::finish() {
  // A limit that the user has not set ends a method that is not expected to gain more.
  const bool has_given_up =
      ending() == Reason::iteration_limit && result_.iterations < options_.max_iterations;
  const Reason reason = has_given_up ? Reason::stagnation : ending();
  // With weights, x is the better one by those unless it is worse than the start.
  if (best_ && reason != Reason::inconsistent &&
      residual_.ordinary >
          (true_residual_.weighs_rows() ? first_ordinary_ : best_->residual.ordinary)) {
    copy(ctx_, best_->x, x_);
    residual_ = best_->residual;
    backward_error_.reset();
  }
  // A user who asks for a few iterations again and again should not pay for it.
  if (reason != Reason::converged && reason != Reason::stopped && true_residual_.target() > 0) {
    result_.backward_error = backward_error();
    findings_.is_at_precision = is_at_precision();
  }
  result_.reason = reason;
  if (!result_.attempts.empty()) result_.attempts.back().reason = reason;
  result_.residual = residual_.whole;
  result_.relative_residual =
      residual_.whole / (true_residual_.b_norm() == 0 ? 1 : true_residual_.b_norm());
  findings_.has_uneven_rows = true_residual_.weighs_rows() || needs_row_weights();
  return findings_;
}

#define INSTANTIATE(T) template class CheckedSolve<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
