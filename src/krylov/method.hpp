#pragma once

// What the Krylov methods share. A method solves A·e = r from e = 0. Its caller supplies r, scaled
// into a safe range, and decides what to believe of the outcome.

#include <ferrule/parallel/bundle.hpp>
#include <ferrule/parallel/range.hpp>
#include <ferrule/parallel/scalar.hpp>

#include "krylov/progress.hpp"
#include "krylov/steps.hpp"
#include "linalg/several_sums.hpp"

namespace ferrule::detail {

// M, in the form in which a method applies it: weights, which it fuses into its passes, or else a
// map. With neither, it is the identity.
template <Number T>
class AppliedPreconditioner {
 public:
  AppliedPreconditioner() = default;
  AppliedPreconditioner(Context& ctx, const std::optional<Operator<T>>& m)
      : m_(m), weights_(m ? map_of(*m).pointwise_weights(ctx) : nullptr) {}

  // Null if the weights are all there is to it.
  LinearMap<T>* map() const { return m_ && !weights_ ? &map_of(*m_) : nullptr; }
  // For `weighted`.
  Access<const T> weights() const { return weights_ ? read(*weights_) : no_input<T>(); }

 private:
  std::optional<Operator<T>> m_;
  std::shared_ptr<const Vector<T>> weights_;
};

template <class T>
FERRULE_INLINE T weighted(Span<const T> weights, Index i, T value) {
  return weights.empty() ? value : weights[i] * value;
}

// Kernels that decide whether to go on receive this.
struct StoppingTest {
  Progress& progress;
  Span<double> history;

  FERRULE_INLINE void count_iteration(double norm) const {
    progress.count_iteration(norm, history);
  }
};

// The finish of a sum that gives rᴴr.
struct CountIteration {
  template <class R>
  FERRULE_INLINE void operator()(R norm_squared, const StoppingTest& test) const {
    test.count_iteration(square_root(norm_squared));
  }
};

template <Number T>
struct Workspace {
  explicit Workspace(const Layout& rows) : layout(rows), r(rows), e(rows) {}

  Layout layout;
  bool runs_alone = true;  // and not beside other right-hand sides

  LinearMap<T>* a = nullptr;
  AppliedPreconditioner<T> m;
  Vector<T> r;
  Vector<T> e;
  Scalar<Progress> progress;
  Array<double> history{history_capacity};

  Index size() const { return r.size(); }
  Range pass(const char* label, Index flops_per_row, Place place = Place::here()) const {
    return Range(layout, label, place).flops(flops_per_row * size());
  }
  auto stopping_test() { return bundle<StoppingTest>(update(progress), update(history)); }

  bool is_recordable() const {
    return !is_distributed(layout) && a->declared_traits().recordable &&
           (m.map() == nullptr || m.map()->declared_traits().recordable);
  }
};

// A run reads nothing that an earlier one wrote, so it is not stopped by a kernel that failed then.
template <Number T>
class KrylovMethod {
 public:
  virtual ~KrylovMethod() = default;

  // Begins a run from r. The method may overwrite r.
  virtual void start(Steps<T>& steps) = 0;
  // Queues iteration k of the run, which a gate turns off once the run has stopped. Only a method
  // with a longest run may depend on k.
  virtual void iterate(Steps<T>& steps, int k) = 0;
  // Queues that many iterations, with the same bits, or returns false if it has no such form.
  virtual bool iterate_in_one_launch(Context& /*ctx*/, Index /*count*/) { return false; }
  // Completes e, after the last iteration.
  virtual void complete(Context& /*ctx*/) {}
  // Completes a copy of e between two iterations, and leaves the run as it is.
  virtual void preview(Context& /*ctx*/, Vector<T>& /*e*/) {}

  // The iterations after which the method must restart, or zero.
  virtual int longest_run() const { return 0; }
  // Says which of the method's free choices later runs take, so that they can avoid a breakdown.
  // Zero is the usual one.
  virtual void set_variation(int /*variation*/) {}
};

template <class T>
std::unique_ptr<KrylovMethod<T>> make_cg(Workspace<T>& work);
template <class T>
std::unique_ptr<KrylovMethod<T>> make_minres(Workspace<T>& work);
template <class T>
std::unique_ptr<KrylovMethod<T>> make_bicgstab(Workspace<T>& work);
template <class T>
std::unique_ptr<KrylovMethod<T>> make_gmres(Workspace<T>& work, int restart);
template <class T>
std::unique_ptr<KrylovMethod<T>> make_refinement(Workspace<T>& work);

template <class T>
std::unique_ptr<KrylovMethod<T>> make_method(Method method, Workspace<T>& work, int restart) {
  switch (method) {
    case Method::cg:
      return make_cg(work);
    case Method::minres:
      return make_minres(work);
    case Method::bicgstab:
      return make_bicgstab(work);
    case Method::refinement:
      return make_refinement(work);
    default:
      return make_gmres(work, static_cast<int>(smaller<Index>(restart, work.layout.global_size())));
  }
}

}  // namespace ferrule::detail
