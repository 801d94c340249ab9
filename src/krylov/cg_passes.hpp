#pragma once

// CG's vector work, moved between its steps to save passes. No move changes a bit.
//
// - e takes its step with the next direction, where p is read anyway.
// - Weights are applied along with the residual. With Jacobi, that leaves a product and 80 bytes a
//   row in double.
// - For a small map, the direction is formed inside the product and stored with the residual, which
//   leaves two launches. For a smaller one still, many iterations share one launch.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "krylov/method.hpp"
#include "linalg/combination.hpp"
#include "linalg/dot_target.hpp"
#include "parallel/grid.hpp"

namespace ferrule::detail {

// `Scalars` has `alpha`, `step_length`, `end_step` and `next_beta`.
template <Number T, class Scalars>
class CgPasses {
 public:
  using R = Real<T>;

  explicit CgPasses(Workspace<T>& work)
      : work_(work), p_(work.layout), q_(work.layout), z_(work.layout) {}

  void reset(Steps<T>& steps) {
    steps.pass([this](Context& ctx) {
      small_ = work_.m.map() == nullptr && work_.runs_alone ? work_.a->as_small(ctx) : nullptr;
      // A rank with no rows still resets its scalars.
      for_each(ctx, {larger<Index>(work_.size(), 1), "cg: start"}, write(work_.e), write(p_),
               write(q_), write(scalars_), write(curvature_), write(beta_), Reset{});
      // A step of length zero, for the sake of the weights.
      if (work_.m.map() == nullptr) update_residual(ctx, false);
    });
  }

  void update_direction(Steps<T>& steps) {
    if (small_ == nullptr) steps.pass([this](Context& ctx) { store_direction(ctx, work_.e, p_); });
  }

  void multiply(Steps<T>& steps) {
    if (small_ == nullptr) return steps.apply_dot(*work_.a, p_, q_, p_, curvature_);
    steps.pass(
        [this](Context& ctx) { small_->apply_dot_to(ctx, {z_, beta_, p_}, q_, curvature_); });
  }

  void take_step(Steps<T>& steps) {
    steps.pass([this](Context& ctx) { update_residual(ctx, true); });
  }

  // A map leaves z in q, which is free by then.
  void precondition(Steps<T>& steps) {
    if (work_.m.map() == nullptr) return;
    steps.apply(*work_.m.map(), work_.r, q_);
    steps.pass([this](Context& ctx) {
      sum(ctx, work_.pass("cg: beta", 2),
          finish(SetBeta{}, update(work_.progress), update(scalars_), write(beta_)), read(q_),
          read(work_.r), DotTerm<T>{});
    });
  }

  bool iterate_in_one_launch(Context& ctx, Index count) {
    if (small_ == nullptr || work_.size() == 0 || work_.size() > 2 * most_grid_threads(ctx))
      return false;
    with_rows_of(ctx, *small_, [&](const auto& rows, auto holds) {
      run_as_grid(ctx, work_.pass("cg: iterations", 0), scratch<State>(1),
                  Iterate<decltype(holds)::value>{count}, rows, work_.stopping_test(),
                  update(scalars_), update(curvature_), update(beta_), work_.m.weights(),
                  update(q_), update(work_.e), update(p_), update(work_.r), update(z_));
    });
    return true;
  }

  void complete(Context& ctx) { store_direction(ctx, work_.e, p_); }

  void preview(Context& ctx, Vector<T>& e) {
    Vector<T> p = p_.clone(ctx);
    store_direction(ctx, e, p);
  }

  // The kernels are public for nvcc's sake.

  struct Reset {
    using IsScalarCode = void;
    FERRULE_INLINE void operator()(Index i, Span<T> e, Span<T> p, Span<T> q, Scalars& scalars,
                                   T& curvature, R& beta) const {
      if (!e.empty()) e[i] = p[i] = q[i] = T{0};
      if (i > 0) return;
      scalars = {};
      curvature = T{0};
      beta = 0;
    }
  };

  // As an argument, it divides once for many items.
  struct StepLength {
    R value;
    FERRULE_INLINE StepLength(const Scalars& scalars, T curvature)
        : value(scalars.step_length(curvature)) {}
  };

  struct NextDirection {
    FERRULE_INLINE void operator()(Index i, const Scalars& last, const R& beta,
                                   Span<const T> weights, Span<const T> source, Span<T> e,
                                   Span<T> p) const {
      const T old = p[i];
      const T z = weighted(weights, i, source[i]);
      e[i] += last.alpha * old;
      p[i] = z + beta * old;
    }
  };

  // Its terms are those of rᴴr and rᴴz.
  struct NextResidual {
    static constexpr int items_per_thread = 2;
    static constexpr int resident_blocks = sizeof(T) <= 8 ? 6 : 0;

    FERRULE_INLINE Both<R> operator()(Index i, const StepLength& alpha, Span<const T> weights,
                                      Span<const T> q, Span<T> r) const {
      const T next = r[i] - alpha.value * q[i];
      const T z = weighted(weights, i, next);
      r[i] = next;
      return {abs_squared(next), real(conj(next) * z)};
    }
  };

  struct NextDirectionAndResidual {
    using IsScalarCode = void;

    FERRULE_INLINE Both<R> operator()(Index i, const Scalars& last, const T& curvature,
                                      const R& beta, Span<const T> weights, Span<const T> q,
                                      Span<T> e, Span<T> p, Span<T> r, Span<T> z) const {
      // The passes work on copies, so that no load waits for a store.
      T own_e = e[i];
      T own_p = p[i];
      T own_r = r[i];
      const T own_q = q[i];
      const T weight = weights.empty() ? T{0} : weights[i];
      const Span<const T> own_weight(&weight, weights.empty() ? 0 : 1);
      NextDirection{}(0, last, beta, own_weight, {&own_r, 1}, {&own_e, 1}, {&own_p, 1});
      const Both<R> terms =
          NextResidual{}(0, {last, curvature}, own_weight, {&own_q, 1}, {&own_r, 1});
      e[i] = own_e;
      p[i] = own_p;
      r[i] = own_r;
      z[i] = weighted(own_weight, 0, own_r);
      return terms;
    }
  };

  struct EndResidual {
    using IgnoresItemOutput = void;
    bool is_step;
    bool has_rz;

    // It works on copies, since on a GPU a load that follows a store goes all the way to memory.
    FERRULE_INLINE void operator()(const Both<R>& sums, const StoppingTest& test,
                                   const T& curvature, Scalars& scalars, R& beta) const {
      Progress progress = test.progress;
      Scalars next = scalars;
      if (is_step) next.end_step(curvature, sums.first, {progress, test.history});
      if (has_rz && progress.has_stopped == 0) beta = next.next_beta(sums.second, progress);
      test.progress = progress;
      scalars = next;
    }
  };

  struct SetBeta {
    using IgnoresItemOutput = void;
    FERRULE_INLINE void operator()(T rz, Progress& progress, Scalars& scalars, R& beta) const {
      beta = scalars.next_beta(real(rz), progress);
    }
  };

  struct State {
    Progress progress;
    Scalars scalars;
    T curvature;
    R beta;
  };

  // The two passes of a small map, again and again.
  template <bool HoldsRows>
  struct Iterate {
    Index count;

    template <class Rows>
    FERRULE_INLINE void operator()(Grid& grid, const Rows& rows, const StoppingTest& test,
                                   Scalars& scalars, T& curvature, R& beta, Span<const T> weights,
                                   Span<T> q, Span<T> e, Span<T> p, Span<T> r, Span<T> z) const {
      State& now = grid.replicate(State{test.progress, scalars, curvature, beta});
      const Interval own = grid.share(r.size());
      const auto held = [&] {
        if constexpr (HoldsRows) {
          return HeldRow<Rows>(rows, Grid::only_item(own));
        } else {
          return rows;
        }
      }();
      for (Index k = 0; k < count && now.progress.has_stopped == 0; ++k) {
        grid.sum<Grid::Writes::for_same_item>(
            own,
            [&](Index i) {
              const T term =
                  MultiplyCombination<std::decay_t<decltype(held)>>{}(i, held, now.beta, z, p, q);
              // These arrive while the teams meet.
              fetch_early(q.data() + i);
              fetch_early(e.data() + i);
              fetch_early(r.data() + i);
              if (!weights.empty()) fetch_early(weights.data() + i);
              return term;
            },
            [&](T total) { now.curvature = total; });
        grid.sum(
            own,
            [&](Index i) {
              return NextDirectionAndResidual{}(i, now.scalars, now.curvature, now.beta, weights, q,
                                                e, p, r, z);
            },
            [&](const Both<R>& sums) {
              EndResidual{true, true}(sums, {now.progress, test.history}, now.curvature,
                                      now.scalars, now.beta);
            });
      }
      grid.once([&] {
        test.progress = now.progress;
        scalars = now.scalars;
        curvature = now.curvature;
        beta = now.beta;
      });
    }
  };

 private:
  void store_direction(Context& ctx, Vector<T>& e, Vector<T>& p) {
    for_each(ctx, work_.pass("cg: direction", 5), read(scalars_), read(beta_), work_.m.weights(),
             read(work_.m.map() != nullptr ? q_ : work_.r), update(e), update(p), NextDirection{});
  }

  void update_residual(Context& ctx, bool is_step) {
    const auto end = finish(EndResidual{is_step, work_.m.map() == nullptr}, work_.stopping_test(),
                            read(curvature_), update(scalars_), update(beta_));
    if (small_ != nullptr) {
      sum(ctx, work_.pass("cg: direction and residual", 12), end, read(scalars_), read(curvature_),
          read(beta_), work_.m.weights(), read(q_), update(work_.e), update(p_), update(work_.r),
          write(z_), NextDirectionAndResidual{});
    } else {
      sum(ctx, work_.pass("cg: residual", 7), end,
          bundle<StepLength>(read(scalars_), read(curvature_)), work_.m.weights(), read(q_),
          update(work_.r), NextResidual{});
    }
  }

  Workspace<T>& work_;
  SmallMap<T>* small_ = nullptr;
  Vector<T> p_;
  Vector<T> q_;
  Vector<T> z_;  // which takes memory only for a small map
  Scalar<Scalars> scalars_;
  Scalar<T> curvature_;
  Scalar<R> beta_;
};

}  // namespace ferrule::detail
