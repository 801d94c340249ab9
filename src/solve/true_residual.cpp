#include "solve/true_residual.hpp"

#include <cmath>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <class T>
void remove_mean(Context& ctx, Vector<T>& x) {
  shift(ctx, -mean(ctx, x), x);
}

}  // namespace

template <Number T>
TrueResidual<T>::TrueResidual(Context& ctx, Problem<T>& problem, const Vector<T>& b,
                              const SolveOptions& options, Vector<T>& scratch,
                              Vector<T>& more_scratch)
    : problem_(problem),
      b_(b),
      row_scaled_factor_(options.row_scaled_factor),
      b_norm_(norm2(ctx, b)),
      ordinary_b_norm_(b_norm_),
      target_(larger(options.rtol * b_norm_, options.atol)),
      ordinary_target_(target_),
      rounding_per_x_(Limits<double>::infinity),
      has_null_space_(options.constant_null_space) {
  const double root_of_rows = std::sqrt(static_cast<double>(problem.rows()));
  if (problem.summary())
    rounding_per_x_ = 2 * Limits<Real<T>>::epsilon * root_of_rows * problem.summary()->norm;
  // A b that sums to zero needs no help. Only for a Hermitian operator is it known that the
  // constants lie outside its range.
  const bool may_be_inconsistent = !has_null_space_ && problem.has_balanced_rows() &&
                                   root_of_rows * modulus(mean(ctx, b)) > target_ / 8;
  projects_ = (has_null_space_ || may_be_inconsistent) && problem.is_hermitian(ctx);
  has_null_space_ |= projects_;

  if (problem.penalty() == nullptr) return;
  fill(ctx, scratch, 0);
  ordinary_b_norm_ = measure(ctx, scratch, more_scratch).ordinary;
  ordinary_target_ = larger(options.rtol * ordinary_b_norm_, options.atol);
}

template <Number T>
ResidualSize TrueResidual<T>::compute(Context& ctx, const Vector<T>& x, Vector<T>& r) const {
  if (is_accurate_) {
    accurate_residual(ctx, *problem_.given().as_sparse(), b_, x, r);
    const double norm = norm2(ctx, r);
    return {norm, norm_max(ctx, x)};
  }
  problem_.given().apply(ctx, x, r);
  return subtract_from(ctx, b_, x, r);
}

template <Number T>
Residual TrueResidual<T>::measure_norms(Context& ctx, const Vector<T>& x, Vector<T>& r) const {
  const auto [whole, largest_x] = compute(ctx, x, r);
  Residual residual{whole, whole, whole, largest_x};
  if (problem_.penalty() != nullptr) {
    problem_.penalty()->clear(ctx, r);
    residual.ordinary = residual.solvable = norm2(ctx, r);
  }
  residual.meets_tolerance =
      residual.is_finite() && whole <= target_ && residual.ordinary <= ordinary_target_;
  return residual;
}

// Random factors keep the terms of a row from cancelling, so the product shows their size.
template <Number T>
double TrueResidual<T>::rounding_in_product(Context& ctx, const Vector<T>& x, double largest_x,
                                            double matters) {
  if (!(rounding_per_x_ * largest_x > matters)) return 0;
  Vector<T> terms(problem_.layout());
  problem_.given().apply(ctx, with_random_factors<T>(ctx, problem_.layout(), 3, &x), terms);
  if (problem_.penalty() != nullptr) problem_.penalty()->clear(ctx, terms);
  const double rounding = 2 * double{Limits<Real<T>>::epsilon} * norm2(ctx, terms);
  if (!problem_.summary()) rounding_per_x_ = 1e3 * rounding / largest_x;
  return is_finite(rounding) ? rounding : 0;
}

template <Number T>
double TrueResidual<T>::size_of_terms(Context& ctx, const Vector<T>& x) const {
  const SparseMap<T>* matrix = problem_.given().as_sparse();
  if (matrix == nullptr) return 0;
  Vector<T> sums = sums_of_moduli(ctx, *matrix, b_, x);
  if (problem_.penalty() != nullptr) problem_.penalty()->clear(ctx, sums);
  return norm2(ctx, sums);
}

template <Number T>
Residual TrueResidual<T>::measure(Context& ctx, Vector<T>& x, Vector<T>& r) {
  if (has_null_space_) remove_mean(ctx, x);
  if (const PenaltyRows<T>* penalty = problem_.penalty()) {
    penalty->clear(ctx, x);
    for (int step = 0; step < 2; ++step) {
      compute(ctx, x, r);
      penalty->relax(ctx, r, x);
    }
  }
  Residual residual = measure_norms(ctx, x, r);
  if (!residual.is_finite()) return residual;

  // Where rounding is above the tolerance, a residual can only seem to meet it by luck. A matrix's
  // is then computed more accurately.
  const double swamping = larger(ordinary_b_norm_, target()) / 4;
  const double hiding = larger(target() / 4, 64 * Limits<Real<T>>::epsilon * ordinary_b_norm_);
  const bool may_hide = residual.meets_tolerance && problem_.summary() && !is_accurate_;
  const double rounding =
      rounding_in_product(ctx, x, residual.largest_x, may_hide ? hiding : swamping);
  if (may_hide && rounding > hiding) {
    is_accurate_ = true;
    residual = measure_norms(ctx, x, r);
  }
  residual.is_swamped = rounding > swamping;

  if (projects_) {
    remove_mean(ctx, r);
    residual.solvable = norm2(ctx, r);
  }
  if (residual.meets_tolerance && problem_.row_scales() != nullptr && b_norm_ > 0) {
    const auto [scaled, scaled_b] = row_scaled_norms(ctx, *problem_.row_scales(), r, b_);
    scaled_b_norm_ = scaled_b;
    if (scaled > 0 && scaled_b > 0)
      residual.row_scaled_excess = scaled / scaled_b / (target_ / b_norm_);
  }
  residual.is_converged = residual.meets_tolerance && !residual.is_swamped &&
                          !(residual.row_scaled_excess > row_scaled_factor_);
  if (weights_) {
    pointwise_multiply(ctx, weights_->entries(), r, r);
    residual.solvable = norm2(ctx, r);
  }
  return residual;
}

// It aims at a tenth of what is allowed, so that a system which needs this is solved about as well
// as one which does not.
template <Number T>
Operator<T> TrueResidual<T>::weigh_rows(Context& ctx) {
  const double aim = row_scaled_factor_ / 10 * (target_ / b_norm_) * scaled_b_norm_;
  return weights_.emplace(
      row_weights<T>(ctx, problem_.layout(), *problem_.row_scales(), target() / aim));
}

#define INSTANTIATE(T) template class TrueResidual<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
