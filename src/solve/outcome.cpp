// What a checked solve makes of a run's outcome: it takes it, salvages a better iterate, or drops
// it.

#include <cmath>

#include "linalg/number_types.hpp"
#include "solve/checked_solve.hpp"

namespace ferrule::detail {
namespace {

// A breakdown or a cycle may leave the residual this much higher, and a restart from there still
// help.
constexpr double most_growth = 1e3;
// An estimate that is this far below the true residual has lost touch with it.
constexpr double most_optimism = 10;

}  // namespace

template <Number T>
Residual CheckedSolve<T>::measure_outcome() {
  r_is_current_ = false;
  return true_residual_.measure(ctx_, correction_.outcome(), correction_.r());
}

template <Number T>
bool CheckedSolve<T>::is_at_limit(const Progress& end) const {
  return end.reason == Reason::iteration_limit && end.iterations >= course_.last_iteration;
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
  request.pauses = {.every = 1};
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
  if (!is_final && !first_x_ && course_.rules.may_start_over) first_x_ = x_.clone(ctx_);
  copy(ctx_, correction_.outcome(), x_);
  backward_error_.reset();
  residual_ = trial;
  lowest_solvable_ = smaller(lowest_solvable_, trial.solvable);
  r_is_current_ = true;
  return true;
}

#define INSTANTIATE(T)                                                                           \
  template Residual CheckedSolve<T>::measure_outcome();                                          \
  template bool CheckedSolve<T>::is_at_limit(const Progress&) const;                             \
  template bool CheckedSolve<T>::take_outcome(const Residual&, const Request&, const Progress&); \
  template bool CheckedSolve<T>::contradicts_null_space(const Residual&, const Progress&);       \
  template bool CheckedSolve<T>::keep_if_useful(const Residual&, Reason);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
