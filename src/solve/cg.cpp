// Conjugate gradients, in three passes: a product, and 80 bytes a row in double with Jacobi.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "solve/krylov.hpp"

namespace ferrule::detail {
namespace {

template <class R>
struct State {
  R beta;
  R first_curvature;  // pᴴAp of the first direction, whose sign all must have
  bool has_begun;
};

// In a `Projection`, the numerator is rᴴz, the dot is pᴴAp, and the quotient is α.
template <class T>
struct Reset {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index i, Span<T> e, Span<T> p, Span<T> q, Projection<T>& step,
                                 State<Real<T>>& state) const {
    e[i] = p[i] = q[i] = T{0};
    if (i > 0) return;
    step = {};
    state = {};
  }
};

// The last step's update of e waits until here, where p is read anyway.
template <class T>
struct NextDirection {
  FERRULE_INLINE void operator()(Index i, const Projection<T>& step, const State<Real<T>>& state,
                                 Span<const T> weights, Span<const T> source, Span<T> e,
                                 Span<T> p) const {
    const T old = p[i];
    const T z = weighted(weights, i, source[i]);
    e[i] += real(step.quotient) * old;
    p[i] = z + state.beta * old;
  }
};

template <class T>
struct NextResidual {
  static constexpr int items_per_thread = 2;
  static constexpr int resident_blocks = sizeof(T) <= 8 ? 8 : 0;

  FERRULE_INLINE Both<Real<T>> operator()(Index i, const Projection<T>& step, Span<const T> weights,
                                          Span<const T> q, Span<T> r) const {
    const T next = r[i] - real(step.quotient) * q[i];
    const T z = weighted(weights, i, next);
    r[i] = next;
    return {abs_squared(next), real(conj(next) * z)};
  }
};

template <class T, class R>
FERRULE_INLINE void set_beta(R rz, Progress& progress, Projection<T>& step, State<R>& state) {
  const R previous = real(step.numerator);
  if (!(rz > 0 ? previous >= 0 : rz < 0 && previous <= 0)) progress.stop(Reason::indefinite, rz);
  state.beta = previous == 0 ? 0 : rz / previous;
  step.numerator = rz;
}

template <class T, class R = Real<T>>
struct EndIteration {
  bool has_rz;

  FERRULE_INLINE void operator()(const Both<R>& sums, const Referee& referee, Projection<T>& step,
                                 State<R>& state) const {
    if (state.has_begun) {
      const R curvature = real(step.dot);
      if (state.first_curvature == 0) state.first_curvature = curvature;
      if (!(state.first_curvature > 0 ? curvature > 0 : curvature < 0)) {
        step.quotient = T{0};
        referee.progress.stop(Reason::indefinite, curvature);
        return;
      }
      referee.count_iteration(square_root(sums.first));
    }
    state.has_begun = true;
    if (has_rz && referee.progress.has_stopped == 0)
      set_beta(sums.second, referee.progress, step, state);
  }
};

template <class T>
struct SetBeta {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index /*i*/, const T& rz, Progress& progress, Projection<T>& step,
                                 State<Real<T>>& state) const {
    set_beta(real(rz), progress, step, state);
  }
};

template <Number T>
class Cg final : public KrylovMethod<T> {
 public:
  explicit Cg(Workspace<T>& work) : work_(work), p_(work.size()), q_(work.size()) {}

  void start(Context& ctx) override {
    for_each(ctx, {work_.size(), "cg: start"}, write(work_.e), write(p_), write(q_), write(step_),
             write(state_), Reset<T>{});
    update_residual(ctx);
  }

  void iterate(Context& ctx, int /*k*/) override {
    update_direction(ctx);
    work_.a->apply_dot(ctx, p_, &q_, p_, {.projection = &step_});
    update_residual(ctx);
  }

  void complete(Context& ctx) override { update_direction(ctx); }

 private:
  // A general preconditioner leaves z in q, which is free by then.
  void update_direction(Context& ctx) {
    for_each(ctx, work_.pass("cg: direction", 5), read(step_), read(state_), read(work_.m.weights),
             read(work_.m.map ? q_ : work_.r), update(work_.e), update(p_), NextDirection<T>{});
  }

  void update_residual(Context& ctx) {
    sum(ctx, work_.pass("cg: residual", 7),
        finish(EndIteration<T>{!work_.m.map}, work_.referee(), update(step_), update(state_)),
        read(step_), read(work_.m.weights), read(q_), update(work_.r), NextResidual<T>{});
    if (!work_.m.map) return;
    work_.m.map->apply_dot(ctx, work_.r, &q_, work_.r, {.value = &rz_});
    for_each(ctx, {1, "cg: beta"}, read(rz_), update(work_.progress), update(step_), update(state_),
             SetBeta<T>{});
  }

  Workspace<T>& work_;
  Vector<T> p_;
  Vector<T> q_;
  Scalar<Projection<T>> step_;
  Scalar<State<Real<T>>> state_;
  Scalar<T> rz_;
};

}  // namespace

template <Number T>
std::unique_ptr<KrylovMethod<T>> make_cg(Workspace<T>& work) {
  return std::make_unique<Cg<T>>(work);
}

#define INSTANTIATE(T) template std::unique_ptr<KrylovMethod<T>> make_cg(Workspace<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
