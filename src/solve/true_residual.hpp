#pragma once

#include <ferrule/solve/options.hpp>

#include "solve/set_up.hpp"

namespace ferrule::detail {

struct Residual {
  double whole;     // ‖b − Ax‖
  double ordinary;  // the same over the rows that are not penalty rows
  double solvable;  // the same without its part in the null space
};

// The judge of one solve: it alone says whether an x has converged.
template <Number T>
class TrueResidual {
 public:
  // It overwrites the workspace's vectors.
  TrueResidual(Context& ctx, LinearMap<T>& a, const Vector<T>& b, const SolveOptions& options,
               const SetUp<T>& set_up, Workspace<T>& work);

  // First settles the parts of x that no method works on: its penalty rows and its mean. Leaves in
  // the workspace's r the residual that a method should lower, whose norm is `solvable`.
  Residual measure(Context& ctx, Vector<T>& x);

  bool accepts(const Residual& r) const {
    return r.whole <= target_ && r.ordinary <= ordinary_target_;
  }
  // What `solvable` must reach.
  double target() const { return smaller(target_, ordinary_target_); }
  double b_norm() const { return b_norm_; }
  // The right-hand side that the ordinary rows see.
  double ordinary_b_norm() const { return ordinary_b_norm_; }

 private:
  // Sets r = b − Ax, and returns its norm.
  double compute(Context& ctx, const Vector<T>& x);

  LinearMap<T>& a_;
  const Vector<T>& b_;
  const SolveOptions& options_;
  const SetUp<T>& set_up_;
  Workspace<T>& work_;
  double b_norm_;
  double ordinary_b_norm_;
  double target_;
  double ordinary_target_;
};

// x = 2^exponent · x + addend, for exponents whose power may be out of range. The addend may be
// null.
template <class T>
void scale_by_power_of_two(Context& ctx, int exponent, Vector<T>& x,
                           const std::type_identity_t<Vector<T>>* addend);

}  // namespace ferrule::detail
