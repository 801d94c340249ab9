#pragma once

#include <ferrule/solve/options.hpp>

#include "krylov/method.hpp"
#include "krylov/runner.hpp"

namespace ferrule::detail {

// Runs a method on A·e = r until the device stops it, and keeps the method's vectors and graph for
// the next run. It scales r by a power of two, so that the method's products neither overflow nor
// underflow. Its caller sees every norm unscaled.
template <Number T>
class Correction {
 public:
  struct Request {
    double norm;  // of r
    double target;
    Index first_iteration;
    Index last_iteration;
    Patience patience;
    int variation;      // see `KrylovMethod`
    Index pause_every;  // see `Runner`
  };

  Correction(const Layout& layout, const SolveOptions& options);

  // The residual before a run, and its outcome afterwards.
  Vector<T>& r() { return work_.r; }
  Vector<T>& outcome() { return work_.e; }

  void set_system(const Operator<T>& a, const std::optional<Operator<T>>& m);
  // With weights W, r is taken to be W times the residual, and the methods work on W·A·W. For CG
  // that changes only the norm that it stops on.
  void set_row_weights(const std::optional<Operator<T>>& weights);
  void set_method(Method method);
  // Lets go of the operators.
  void forget_system();

  // Leaves x + e in `outcome`. It may stop before the last iteration to restart.
  Progress run(Context& ctx, const Vector<T>& x, const Request& request,
               const Runner::Watch& watch);

  // The rest is for a run's watch.

  // x + e so far. The run must pause.
  Vector<T> preview(Context& ctx, const Vector<T>& x);
  // Appends the residual norms after these iterations. The run must pause.
  void append_history(Interval iterations, std::vector<double>& history) const;
  void set_allowance(Context& ctx, Index allowance);
  // Whether A and M act as Hermitian operators on the first vectors that a run from r makes.
  bool is_hermitian_from(Context& ctx, const Vector<T>& r);

 private:
  void outdate_run();
  void prepare_run(Context& ctx);
  int measure_safe_exponent(Context& ctx);
  void precondition(Context& ctx, const Vector<T>& r, Vector<T>& z) const;
  void add_to(Context& ctx, const Vector<T>& x, Vector<T>& e) const;

  int restart_;
  bool can_be_interrupted_;
  std::optional<Operator<T>> given_a_;
  std::optional<Operator<T>> given_m_;
  std::optional<Operator<T>> weights_;
  // What the methods apply.
  std::optional<Operator<T>> a_;
  std::optional<Operator<T>> m_;

  Workspace<T> work_;
  Method method_kind_ = Method::automatic;
  std::unique_ptr<KrylovMethod<T>> method_;
  std::optional<Runner> runner_;
  std::optional<int> safe_exponent_;  // that ‖r‖ should have
  int exponent_ = 0;                  // that r was scaled by
};

}  // namespace ferrule::detail
