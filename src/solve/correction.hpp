#pragma once

#include <ferrule/solve/options.hpp>

#include "krylov/method.hpp"
#include "krylov/runner.hpp"

namespace ferrule::detail {

// An operator and its preconditioner, with what all right-hand sides share.
template <Number T>
struct PreconditionedSystem {
  Operator<T> a;
  std::optional<Operator<T>> m;
  // Whether M is a factorisation, which leaves one or two iterations to do.
  bool is_nearly_exact = false;
  std::optional<int> safe_exponent{};  // see `Correction`
  SharedProducts<T> products{};
};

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
    int variation;  // see `KrylovMethod`
    Pauses pauses;
  };

  // One right-hand side's part in `run_together`.
  struct Run {
    Correction* correction;
    const Vector<T>* x;
    Request request;
    Runner::Watch watch;
    Progress end{};
  };

  Correction(const Layout& layout, const SolveOptions& options);

  // The residual before a run, and its outcome afterwards.
  Vector<T>& r() { return work_.r; }
  Vector<T>& outcome() { return work_.e; }

  // A null one lets go of the operators.
  void set_system(std::shared_ptr<PreconditionedSystem<T>> system);
  bool is_nearly_exact() const { return system_->is_nearly_exact; }
  // With weights W, r is taken to be W times the residual, and the methods work on W·A·W. For CG
  // that changes only the norm that it stops on.
  void set_row_weights(const std::optional<Operator<T>>& weights);
  void set_method(Method method, int restart);

  // Leaves x + e in `outcome`. It may stop before the last iteration to restart.
  Progress run(Context& ctx, const Vector<T>& x, const Request& request,
               const Runner::Watch& watch);
  // The same for several on one system, in step, so that they share its products.
  static void run_together(Context& ctx, std::span<Run> runs);

  // The rest is for a run's watch.

  // x + e so far. The run must pause.
  Vector<T> preview(Context& ctx, const Vector<T>& x);
  // Appends the residual norms after these iterations. The run must pause.
  void append_history(Interval iterations, std::vector<double>& history) const;
  void set_checkpoint(Index iteration) { pauses_.checkpoint = iteration; }
  void set_allowance(Context& ctx, Index allowance);
  // Whether A and M act as Hermitian operators on the first vectors that a run from r makes.
  bool is_hermitian_from(Context& ctx, const Vector<T>& r);

 private:
  void outdate_run();
  void prepare_operators(Context& ctx);
  Runner& runner(Context& ctx);
  // Returns the state that it has sent to the device.
  Progress begin(Context& ctx, const Request& request, bool runs_alone);
  Progress end(Context& ctx, const Vector<T>& x, const Progress& last);
  Runner::Watch unscaled(const Runner::Watch& watch) const;
  int measure_safe_exponent(Context& ctx);
  void precondition(Context& ctx, const Vector<T>& r, Vector<T>& z) const;
  void add_to(Context& ctx, const Vector<T>& x, Vector<T>& e) const;

  int restart_ = 0;
  bool can_be_interrupted_;
  std::shared_ptr<PreconditionedSystem<T>> system_;
  std::optional<Operator<T>> weights_;
  // What the methods apply.
  std::optional<Operator<T>> a_;
  std::optional<Operator<T>> m_;

  Workspace<T> work_;
  Method method_kind_ = Method::automatic;
  std::unique_ptr<KrylovMethod<T>> method_;
  std::optional<Runner> runner_;
  Pauses pauses_;
  std::optional<int> safe_exponent_;  // that ‖r‖ should have
  int exponent_ = 0;                  // that r was scaled by
};

}  // namespace ferrule::detail
