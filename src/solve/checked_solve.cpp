#include "solve/checked_solve.hpp"

#include <cmath>

#include "linalg/number_types.hpp"
#include "runtime/collectives.hpp"

namespace ferrule::detail {
namespace {

// The restarts in a row that may fail to lower the true residual by a tenth.
constexpr int most_futile_restarts = 4;
// A breakdown or a cycle may leave the residual this much higher, and a restart from there still
// help.
constexpr double most_growth = 1e3;
// An estimate that is this far below the true residual has lost touch with it.
constexpr double most_optimism = 10;

// The residual with scaled rows jumps about from one iteration to the next. Where it misses by no
// more than this factor, runs of 1, 2, 4 and 8 iterations come before the rows are weighted.
constexpr double near_miss = 4;
constexpr int most_nudges = 4;

// CG lowers the error at every step, even while its residual does not fall.
Index patience_of(Method method, Index rows) {
  return method == Method::cg ? 1000 + 10 * rows : 2000 + rows / 10;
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
  first_ordinary_ = residual_.ordinary;
  lowest_solvable_ = residual_.solvable;
  correction.set_row_weights(std::nullopt);
  if (options.keep_history) result.history.push_back(residual_.solvable);
}

template <Number T>
std::optional<Reason> CheckedSolve<T>::reason_at_start() const {
  if (!std::isfinite(true_residual_.b_norm()) || !residual_.is_finite()) return Reason::not_finite;
  if (residual_.is_converged) return Reason::converged;
  return std::nullopt;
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
Reason CheckedSolve<T>::attempt(Method method, bool trusts_preconditioner, Index last_iteration) {
  last_iteration_ = smaller(last_iteration, options_.max_iterations);
  result_.method = method;
  correction_.set_method(method);
  Request request{};
  int futile = 0;
  for (bool is_fresh = true;; is_fresh = false) {
    if (result_.iterations >= last_iteration_) return Reason::iteration_limit;
    const bool is_nudge = needs_row_weights() && nudges_ < most_nudges &&
                          residual_.row_scaled_excess <= near_miss * options_.row_scaled_factor;
    if (needs_row_weights() && !is_nudge) {
      correction_.set_row_weights(true_residual_.weigh_rows(ctx_));
      renew_residual();
      lowest_solvable_ = residual_.solvable;
      is_fresh = true;
    }
    if (!r_is_current_) renew_residual();
    const double before = request.norm = residual_.solvable;
    if (before == 0 || !std::isfinite(before)) return Reason::stagnation;
    if (is_fresh) {
      request.target = true_residual_.target();
      request.patience = {before, result_.iterations, patience_of(method, problem_.rows())};
      futile = 0;
    }
    request.first_iteration = result_.iterations;
    request.last_iteration = last_iteration_;

    Request this_run = request;
    if (is_nudge) {
      this_run.target = 0;
      this_run.last_iteration =
          smaller(last_iteration_, result_.iterations + (Index{1} << nudges_++));
    }
    const Progress end = run(this_run, trusts_preconditioner);
    const Residual trial = measure_outcome();
    if (contradicts_null_space(trial, end)) {
      findings_.has_no_null_space = true;
      keep_if_useful(trial, Reason::breakdown);
      return Reason::breakdown;
    }
    const bool is_kept = take_outcome(trial, this_run, end);

    if (residual_.is_converged) return Reason::converged;
    if (true_residual_.has_null_space() && residual_.solvable <= true_residual_.target() &&
        residual_.ordinary > 2 * residual_.solvable) {
      return Reason::inconsistent;
    }
    if (is_at_limit(end)) return Reason::iteration_limit;
    request.patience = {end.patience.best_residual, end.patience.best_iteration,
                        request.patience.allowance};
    if (end.reason == Reason::iteration_limit && is_kept) continue;  // the end of a cycle

    futile = residual_.solvable < 0.9 * before ? 0 : futile + 1;
    // A restart from the same residual would break down in the same way.
    const bool varies = end.reason == Reason::breakdown && method == Method::bicgstab && futile > 0;
    const bool may_restart = end.reason == Reason::converged || end.reason == Reason::breakdown;
    if (!may_restart || !(is_kept || varies) || futile >= most_futile_restarts)
      return failure_of(end, trial);
    if (varies) ++request.variation;
    // The estimate met the target but the true residual did not, so aim lower.
    if (end.reason == Reason::converged) request.target = true_residual_.target() / 2;
  }
}

template <Number T>
Progress CheckedSolve<T>::run(Request request, bool trusts_preconditioner) {
  const bool needs_symmetry = result_.method == Method::cg || result_.method == Method::minres;
  bool is_in_doubt = needs_symmetry && !(trusts_preconditioner && problem_.is_known_hermitian());
  const Index patience = request.patience.allowance;
  if (is_in_doubt) {
    request.patience.allowance = short_patience;
    request.patience.best_iteration = request.first_iteration;
  }
  const bool pauses = monitor_interval_ != no_index || options_.keep_history;
  request.pause_every = pauses_at_each_ ? 1 : pauses ? monitor_interval_ : 0;
  bool seems_hermitian = true;
  const Progress end = correction_.run(ctx_, x_, request, [&](const Progress& now) {
    if (is_in_doubt && now.has_stopped == 0 &&
        now.iterations - now.patience.best_iteration >= short_patience / 2) {
      is_in_doubt = false;
      seems_hermitian = (trusts_preconditioner && problem_.is_hermitian(ctx_)) ||
                        correction_.is_hermitian_from(ctx_, b_);
      if (seems_hermitian) correction_.set_allowance(ctx_, patience);
    }
    const bool goes_on = report(now);
    if (options_.interrupt) options_.interrupt();
    return goes_on;
  });
  findings_.is_not_hermitian |= !seems_hermitian;
  return end;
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
Residual CheckedSolve<T>::measure_outcome() {
  r_is_current_ = false;
  return true_residual_.measure(ctx_, correction_.outcome(), correction_.r());
}

template <Number T>
bool CheckedSolve<T>::is_at_limit(const Progress& end) const {
  return end.reason == Reason::iteration_limit && end.iterations >= last_iteration_;
}

// Returns whether x has changed.
template <Number T>
bool CheckedSolve<T>::take_outcome(const Residual& trial, const Request& request,
                                   const Progress& end) {
  findings_.was_swamped |= trial.is_swamped;
  if (is_at_limit(end) && trial.is_meaningful()) {
    // With no tolerance, the user has asked for just this iterate.
    if (true_residual_.target() == 0) return keep_if_useful(trial, Reason::stopped);
    if (result_.method == Method::cg)
      return keep_if_useful(trial.ordinary > first_ordinary_ ? shorten_step() : trial, end.reason);
  }
  const bool goes_back = has_passed_its_best(trial, request, end);
  return keep_if_useful(goes_back ? go_back_to_best(trial, request, end) : trial, end.reason);
}

// A regular matrix may still have a solution with mean zero. So the user's word is doubted only
// once taking out the mean has done harm.
template <Number T>
bool CheckedSolve<T>::contradicts_null_space(const Residual& trial, const Progress& end) {
  if (!options_.constant_null_space || trial.is_converged || end.reason == Reason::stopped)
    return false;
  const double rounding = std::sqrt(Limits<Real<T>>::epsilon) * true_residual_.ordinary_b_norm();
  return !(trial.ordinary <= larger(2 * end.residual, rounding)) &&
         !problem_.annihilates_constants(ctx_);
}

template <Number T>
bool CheckedSolve<T>::has_passed_its_best(const Residual& trial, const Request& request,
                                          const Progress& end) const {
  const bool has_gained = end.patience.best_iteration > request.first_iteration;
  const bool began_in_rounding =
      request.norm <= std::sqrt(Limits<Real<T>>::epsilon) * true_residual_.ordinary_b_norm();
  if (!has_gained || began_in_rounding || trial.is_converged || end.reason == Reason::stopped)
    return false;
  if (!trial.is_meaningful() || trial.solvable > request.norm) return true;
  // A run that has gained much and is to be restarted needs no better iterate.
  const bool ends_attempt =
      end.reason == Reason::iteration_limit
          ? is_at_limit(end)
          : end.reason != Reason::converged || trial.solvable > 1e-4 * request.norm;
  return ends_attempt && trial.solvable > most_optimism * end.patience.best_residual;
}

// A run has the same bits each time. So no iterate is stored while all goes well: a run that went
// wrong is repeated, and measured on its way.
template <Number T>
Residual CheckedSolve<T>::go_back_to_best(const Residual& trial, Request request,
                                          const Progress& end) {
  Vector<T> last = correction_.outcome().clone(ctx_);
  std::optional<Saved> best;
  // Of iterates that are as good, the earlier has less of a null space in it.
  const auto consider = [&](Vector<T>& x, const Residual& residual) {
    if (residual.is_meaningful() && (!best || residual.solvable < 0.999 * best->residual.solvable))
      best = Saved{std::move(x), residual};
  };

  renew_residual();
  const Index first = request.first_iteration;
  const Index length = end.patience.best_iteration - first;
  request.norm = residual_.solvable;
  request.last_iteration = smaller(end.iterations, first + length + length / 4);
  request.pause_every = 1;
  Vector<T> r(problem_.layout());
  Index next = first + 1;
  correction_.run(ctx_, x_, request, [&](const Progress& now) {
    if (options_.interrupt) options_.interrupt();
    if (now.iterations < next && now.iterations != first + length && now.has_stopped == 0)
      return true;
    next = now.iterations + 1 + (now.iterations - first) / 8;
    Vector<T> x = correction_.preview(ctx_, x_);
    const Residual residual = true_residual_.measure(ctx_, x, r);
    consider(x, residual);
    return residual.is_meaningful() && residual.solvable <= most_optimism * now.residual;
  });
  consider(last, trial);
  copy(ctx_, best ? best->x : x_, correction_.outcome());
  return measure_outcome();
}

// CG's iterate may have a larger residual than its start, though a smaller error. This takes the
// point on the line between them that has the least residual.
template <Number T>
Residual CheckedSolve<T>::shorten_step() {
  Vector<T> first_r(problem_.layout());
  true_residual_.measure(ctx_, x_, first_r);
  Vector<T>& change = correction_.r();
  aypx(ctx_, -1, first_r, change);
  const Real<T> length = norm2(ctx_, change);
  const int exponent = length > 0 && is_finite(length) ? -std::ilogb(length) : 0;
  for (Vector<T>* vector : {&first_r, &change})
    scale_by_power_of_two(ctx_, exponent, *vector, nullptr);
  const Real<T> share =
      real(dot(ctx_, first_r, change)) / abs_squared(std::ldexp(length, exponent));
  axpby(ctx_, 1 - share, x_, share, correction_.outcome());
  return measure_outcome();
}

template <Number T>
bool CheckedSolve<T>::keep_if_useful(const Residual& trial, Reason ending) {
  if (!trial.is_finite() || (trial.is_swamped && !residual_.is_swamped)) return false;
  const bool may_grow = ending == Reason::iteration_limit ||
                        (ending == Reason::breakdown && result_.method == Method::bicgstab);
  const double most = may_grow ? most_growth * lowest_solvable_ : residual_.solvable;
  const bool is_final = trial.is_converged || ending == Reason::stopped;
  if (!is_final && !(trial.solvable < most)) return false;
  if (is_final) {
    best_.reset();
  } else if (trial.ordinary > residual_.ordinary &&
             (!best_ || residual_.ordinary < best_->residual.ordinary)) {
    best_ = Saved{x_.clone(ctx_), residual_};
  }
  copy(ctx_, correction_.outcome(), x_);
  residual_ = trial;
  lowest_solvable_ = smaller(lowest_solvable_, trial.solvable);
  r_is_current_ = true;
  return true;
}

template <Number T>
bool CheckedSolve<T>::could_gain_from_another_method(Reason reason) const {
  if (reason == Reason::converged || result_.iterations >= options_.max_iterations ||
      reason == Reason::inconsistent || reason == Reason::stopped || findings_.has_no_null_space) {
    return false;
  }
  return needs_row_weights() ||
         residual_.solvable > 16 * Limits<Real<T>>::epsilon * true_residual_.ordinary_b_norm();
}

template <Number T>
Findings CheckedSolve<T>::finish(Reason reason) {
  // With weights, x is the better one by those unless it is worse than the start.
  if (best_ && reason != Reason::inconsistent &&
      residual_.ordinary >
          (true_residual_.weighs_rows() ? first_ordinary_ : best_->residual.ordinary)) {
    copy(ctx_, best_->x, x_);
    residual_ = best_->residual;
  }
  result_.reason = reason;
  result_.residual = residual_.whole;
  result_.relative_residual =
      residual_.whole / (true_residual_.b_norm() == 0 ? 1 : true_residual_.b_norm());
  findings_.has_uneven_rows = true_residual_.weighs_rows() || needs_row_weights();
  return findings_;
}

#define INSTANTIATE(T) template class CheckedSolve<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
