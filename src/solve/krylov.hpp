#pragma once

// What the Krylov methods share. A method solves A·e = r from e = 0. The solver around it supplies
// r, scaled into a safe range, and checks the outcome against the true residual.

#include <ferrule/parallel/bundle.hpp>
#include <ferrule/parallel/range.hpp>
#include <ferrule/parallel/scalar.hpp>

#include "linalg/several_sums.hpp"
#include "solve/preconditioner.hpp"
#include "solve/progress.hpp"

namespace ferrule::detail {

// Kernels that decide whether to go on receive this.
struct Referee {
  Progress& progress;
  Span<double> history;

  FERRULE_INLINE void count_iteration(double norm) const {
    progress.count_iteration(norm, history);
  }
};

template <Number T>
struct Workspace {
  explicit Workspace(const Layout& rows) : layout(rows), r(rows), e(rows) {}

  Layout layout;

  LinearMap<T>* a = nullptr;
  Preconditioner<T> m;
  Vector<T> r;
  Vector<T> e;
  Scalar<Progress> progress;
  Array<double> history{history_capacity};

  Index size() const { return r.size(); }
  Range pass(const char* label, Index flops_per_row, Place place = Place::here()) const {
    return Range(layout, label, place).flops(flops_per_row * size());
  }
  auto referee() { return bundle<Referee>(update(progress), update(history)); }
};

template <Number T>
class KrylovMethod {
 public:
  virtual ~KrylovMethod() = default;

  // Begins a run from r. The method may overwrite r.
  virtual void start(Context& ctx) = 0;
  // Queues iteration k of the run, which a gate turns off once the run has stopped. Only a method
  // with a longest run may depend on k.
  virtual void iterate(Context& ctx, int k) = 0;
  // Completes e, after the last iteration.
  virtual void complete(Context& /*ctx*/) {}
  // Completes a copy of e between two iterations, and leaves the run as it is.
  virtual void preview(Context& /*ctx*/, Vector<T>& /*e*/) {}

  // The iterations after which the method must restart, or zero.
  virtual int longest_run() const { return 0; }
};

template <class State>
struct Assign {
  using IsScalarCode = void;
  State value;
  FERRULE_INLINE void operator()(Index /*i*/, State& state) const { state = value; }
};

template <class T>
std::unique_ptr<KrylovMethod<T>> make_cg(Workspace<T>& work);
template <class T>
std::unique_ptr<KrylovMethod<T>> make_minres(Workspace<T>& work);
template <class T>
std::unique_ptr<KrylovMethod<T>> make_bicgstab(Workspace<T>& work);
template <class T>
std::unique_ptr<KrylovMethod<T>> make_gmres(Workspace<T>& work, int restart);

}  // namespace ferrule::detail
