// Conjugate gradients, in three passes: a product, and 80 bytes a row in double with Jacobi. Where
// a launch costs more than a pass, the direction's pass is folded into the other two, which changes
// no bit.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/dot_target.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "solve/krylov.hpp"

namespace ferrule::detail {
namespace {

template <class R>
struct State {
  R alpha;  // of the last step, which e has yet to take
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
    if (!e.empty()) e[i] = p[i] = q[i] = T{0};

    if (i > 0) return;
    step = {};
    state = {};
  }
};

// The last step's update of e waits until here, where p is read anyway.
template <class T>
struct NextDirection {
  FERRULE_INLINE void operator()(Index i, const State<Real<T>>& state, Span<const T> weights,
                                 Span<const T> source, Span<T> e, Span<T> p) const {
    const T old = p[i];
    const T z = weighted(weights, i, source[i]);
    e[i] += state.alpha * old;
    p[i] = z + state.beta * old;
  }
};

template <class T>
struct NextResidual {
  static constexpr int items_per_thread = 2;
  static constexpr int resident_blocks = sizeof(T) <= 8 ? 6 : 0;

  FERRULE_INLINE Both<Real<T>> operator()(Index i, const Projection<T>& step, Span<const T> weights,
                                          Span<const T> q, Span<T> r) const {
    const T next = r[i] - real(step.quotient) * q[i];
    const T z = weighted(weights, i, next);
    r[i] = next;
    return {abs_squared(next), real(conj(next) * z)};
  }
};

// The next direction, before it has been stored.
template <class T>
struct FoldedDirection {
  Real<T> beta;
  Elements<T> z;
  Elements<T> p;

  FERRULE_INLINE T operator()(Index i) const { return z(i) + beta * p(i); }
};

template <class Rows, class T = typename Rows::Value>
struct MultiplyFoldedDirection {
  using IsScalarCode = void;
  static constexpr int resident_blocks = Rows::small_matrix_resident_blocks;

  FERRULE_INLINE T operator()(Index i, const Rows& rows, const State<Real<T>>& state,
                              Span<const T> z, Span<const T> p, Span<T> q) const {
    const FoldedDirection<T> direction{state.beta, {z}, {p}};
    const T weight = conj(direction(i));
    return weight * (q[i] = rows.template times<Rows::small_matrix_depth>(i, direction));
  }
};

template <class T>
struct NextDirectionAndResidual {
  using IsScalarCode = void;

  FERRULE_INLINE Both<Real<T>> operator()(Index i, const Projection<T>& step,
                                          const State<Real<T>>& state, Span<const T> weights,
                                          Span<const T> q, Span<T> e, Span<T> p, Span<T> r,
                                          Span<T> z) const {
    // The passes work on copies, so that no load waits for a store.
    T own_e = e[i];
    T own_p = p[i];
    T own_r = r[i];
    const T own_q = q[i];
    const T weight = weights.empty() ? T{0} : weights[i];
    const Span<const T> own_weight(&weight, weights.empty() ? 0 : 1);
    NextDirection<T>{}(0, state, own_weight, {&own_r, 1}, {&own_e, 1}, {&own_p, 1});
    const Both<Real<T>> terms = NextResidual<T>{}(0, step, own_weight, {&own_q, 1}, {&own_r, 1});
    e[i] = own_e;
    p[i] = own_p;
    r[i] = own_r;
    z[i] = weighted(own_weight, 0, own_r);
    return terms;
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
  using IgnoresItemOutput = void;
  bool has_rz;

  // It works on copies, since on a GPU a load that follows a store goes all the way to memory.
  FERRULE_INLINE void operator()(const Both<R>& sums, const Referee& referee, Projection<T>& step,
                                 State<R>& state) const {
    Progress next_progress = referee.progress;
    Projection<T> next_step = step;
    State<R> next_state = state;
    decide(sums, {next_progress, referee.history}, next_step, next_state);
    referee.progress = next_progress;
    step = next_step;
    state = next_state;
  }

  FERRULE_INLINE void decide(const Both<R>& sums, const Referee& referee, Projection<T>& step,
                             State<R>& state) const {
    if (state.has_begun) {
      const R curvature = real(step.dot);
      if (state.first_curvature == 0) state.first_curvature = curvature;
      if (!(state.first_curvature > 0 ? curvature > 0 : curvature < 0)) {
        state.alpha = 0;
        referee.progress.stop(Reason::indefinite, curvature);
        return;
      }
      state.alpha = real(step.quotient);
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
  explicit Cg(Workspace<T>& work) : work_(work), p_(work.layout), q_(work.layout) {}

  void start(Context& ctx) override {
    const Index folded_size = should_fold(ctx) ? work_.size() : 0;
    if (z_.size() != folded_size) z_ = Vector<T>(folded_size);
    // A rank with no rows still resets its scalars.
    for_each(ctx, {larger<Index>(work_.size(), 1), "cg: start"}, write(work_.e), write(p_),
             write(q_), write(step_), write(state_), Reset<T>{});
    update_residual(ctx);
  }

  void iterate(Context& ctx, int /*k*/) override {
    if (z_.empty()) {
      update_direction(ctx, work_.e, p_);
      work_.a->apply_dot(ctx, p_, &q_, p_, {.projection = &step_});
    } else {
      multiply_folded_direction(ctx);
    }
    update_residual(ctx);
  }

  void complete(Context& ctx) override { update_direction(ctx, work_.e, p_); }

  void preview(Context& ctx, Vector<T>& e) override {
    Vector<T> p = p_.clone(ctx);
    update_direction(ctx, e, p);
  }

 private:
  bool should_fold(Context& ctx) const {
    SparseMap<T>* matrix = work_.a->as_sparse();
    return ctx.device().kind() != DeviceKind::host && !work_.m.map && matrix != nullptr &&
           matrix->is_small(ctx);
  }

  void multiply_folded_direction(Context& ctx) {
    SparseMap<T>& matrix = *work_.a->as_sparse();
    matrix.with_rows(ctx, read(p_),
                     [&]<class Rows, class... Members>(const Bundle<Rows, Members...>& rows) {
                       sum_to_target<T>(ctx, matrix.product_range("product and dot", 4),
                                        {.projection = &step_}, rows, read(state_), read(z_),
                                        read(p_), write(q_), MultiplyFoldedDirection<Rows>{});
                     });
  }

  // A general preconditioner leaves z in q, which is free by then.
  void update_direction(Context& ctx, Vector<T>& e, Vector<T>& p) {
    for_each(ctx, work_.pass("cg: direction", 5), read(state_), read(work_.m.weights),
             read(work_.m.map ? q_ : work_.r), update(e), update(p), NextDirection<T>{});
  }

  void update_residual(Context& ctx) {
    const auto end =
        finish(EndIteration<T>{!work_.m.map}, work_.referee(), update(step_), update(state_));
    if (!z_.empty()) {
      sum(ctx, work_.pass("cg: direction and residual", 12), end, read(step_), read(state_),
          read(work_.m.weights), read(q_), update(work_.e), update(p_), update(work_.r), write(z_),
          NextDirectionAndResidual<T>{});

      return;
    }
    sum(ctx, work_.pass("cg: residual", 7), end, read(step_), read(work_.m.weights), read(q_),
        update(work_.r), NextResidual<T>{});
    if (!work_.m.map) return;
    work_.m.map->apply_dot(ctx, work_.r, &q_, work_.r, {.value = &rz_});
    for_each(ctx, {1, "cg: beta"}, read(rz_), update(work_.progress), update(step_), update(state_),
             SetBeta<T>{});
  }

  Workspace<T>& work_;
  Vector<T> p_;
  Vector<T> q_;
  Vector<T> z_;  // empty unless the direction is folded
  Scalar<Projection<T>> step_;
  Scalar<State<Real<T>>> state_;
  Scalar<T> rz_;
};

}  // namespace

template <class T>
std::unique_ptr<KrylovMethod<T>> make_cg(Workspace<T>& work) {
  return std::make_unique<Cg<T>>(work);
}

#define INSTANTIATE(T) template std::unique_ptr<KrylovMethod<T>> make_cg(Workspace<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
