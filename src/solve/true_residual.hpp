#pragma once

#include <ferrule/linalg/diagonal.hpp>

#include "solve/problem.hpp"
#include "solve/residual_kernels.hpp"

namespace ferrule::detail {

struct Residual {
  double whole;     // ‖b − Ax‖
  double ordinary;  // the same over the rows that are not penalty rows
  double solvable;  // the same without its part in the null space, and with the rows' weights
  double largest_x;
  bool is_swamped = false;       // rounding in A·x is as large as b, so the norms mean nothing
  bool meets_tolerance = false;  // as it stands
  double row_scaled_excess = 0;  // if so, the relative residual with scaled rows, in tolerances
  bool is_converged = false;

  bool is_finite() const { return ferrule::is_finite(whole) && ferrule::is_finite(largest_x); }
  bool is_meaningful() const { return is_finite() && !is_swamped; }
};

// Measures the x of one solve. It alone says whether one has converged.
template <Number T>
class TrueResidual {
 public:
  // It overwrites the two vectors.
  TrueResidual(Context& ctx, Problem<T>& problem, const Vector<T>& b, const SolveOptions& options,
               Vector<T>& scratch, Vector<T>& more_scratch);

  // First settles the parts of x that no method works on: its penalty rows and its mean. Leaves in
  // r the residual that a method should lower, whose norm is `solvable`.
  Residual measure(Context& ctx, Vector<T>& x, Vector<T>& r);

  // From now on `solvable` counts each row so much that, once it is on target, the residual is also
  // small with scaled rows. Returns those weights.
  Operator<T> weigh_rows(Context& ctx);
  bool weighs_rows() const { return weights_.has_value(); }
  // Forgets what earlier x have made it do.
  void start_over() {
    weights_.reset();
    is_accurate_ = false;
  }

  // ‖|A|·|x| + |b|‖ over the ordinary rows. Zero unless A is a sparse matrix.
  double size_of_terms(Context& ctx, const Vector<T>& x) const;

  // What `solvable` must reach.
  double target() const { return smaller(target_, ordinary_target_); }
  double b_norm() const { return b_norm_; }
  // The right-hand side that the ordinary rows see.
  double ordinary_b_norm() const { return ordinary_b_norm_; }
  // Whether the constants are taken as the null space, because the user or the entries say so.
  bool has_null_space() const { return has_null_space_; }

 private:
  // Sets r = b − Ax.
  ResidualSize compute(Context& ctx, const Vector<T>& x, Vector<T>& r) const;
  // The same, and clears its penalty rows.
  Residual measure_norms(Context& ctx, const Vector<T>& x, Vector<T>& r) const;
  // About how far rounding moves A·x. It may be zero if that is surely below `matters`.
  double rounding_in_product(Context& ctx, const Vector<T>& x, double largest_x, double matters);

  Problem<T>& problem_;
  const Vector<T>& b_;
  double row_scaled_factor_;
  double b_norm_;
  double ordinary_b_norm_;
  double target_;
  double ordinary_target_;
  double scaled_b_norm_ = 0;
  double rounding_per_x_;  // at the most
  bool has_null_space_;
  bool projects_ = false;
  bool is_accurate_ = false;
  std::optional<Diagonal<T>> weights_;
};

}  // namespace ferrule::detail
