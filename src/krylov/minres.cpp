// MINRES (Paige and Saunders, 1975). It also carries the residual vector, so that it stops on the
// 2-norm and not on the preconditioner's norm.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "krylov/method.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// The Lanczos vectors u are stored unscaled, with z = M·u and β² = ±uᴴz.
template <class R>
struct State {
  R sign = 1;  // of M; a negative one is used as −M
  R beta = 0;
  R inverse_beta = 0;
  R beta_ratio = 0;  // β over the β before
  // The rotations that make the tridiagonal matrix triangular.
  R cosine = -1;
  R sine = 0;
  R delta_bar = 0;
  R epsilon = 0;
  R phi_bar = 0;
  // The step that they give.
  R old_epsilon = 0;
  R delta = 0;
  R inverse_gamma = 0;
  R phi = 0;

  FERRULE_INLINE R alpha(R z_a_z) const { return z_a_z * inverse_beta * inverse_beta; }
};

template <class T>
struct Basis {
  Span<T> u;
  Span<T> old_u;
  Span<T> z;
};

template <class T>
struct Reset {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index /*i*/, State<Real<T>>& state, T& z_a_z) const {
    state = {};
    z_a_z = T{0};
  }
};

template <class T>
struct FirstVector {
  using IsScalarCode = void;
  FERRULE_INLINE Real<T> operator()(Index i, Span<const T> weights, Span<const T> r,
                                    const Basis<T>& basis) const {
    basis.old_u[i] = T{0};
    basis.u[i] = r[i];
    return real(conj(r[i]) * (basis.z[i] = weighted(weights, i, r[i])));
  }
};

// On entry q is A·z. On exit it is the scaled z, from which the next direction is made.
template <class T, class R = Real<T>>
struct NextVector {
  static constexpr int items_per_thread = 2;

  FERRULE_INLINE R operator()(Index i, const State<R>& s, const T& z_a_z, Span<const T> weights,
                              Span<T> q, const Basis<T>& basis) const {
    const T u = basis.u[i];
    const T next =
        s.inverse_beta * (s.sign * q[i] - s.alpha(real(z_a_z)) * u) - s.beta_ratio * basis.old_u[i];
    const T z = weighted(weights, i, next);
    q[i] = s.sign * s.inverse_beta * basis.z[i];
    basis.old_u[i] = u;
    basis.u[i] = next;
    basis.z[i] = z;
    return real(conj(next) * z);
  }
};

template <class T, class R = Real<T>>
struct Rotate {
  bool is_wanted = true;

  FERRULE_INLINE void operator()(R u_z, const T& z_a_z, Progress& progress, State<R>& s) const {
    if (!is_wanted) return;
    const bool is_first = s.beta == 0;
    if (is_first && u_z < 0) s.sign = -1;
    const R beta_squared = s.sign * u_z;
    if (!(is_first ? beta_squared > 0 : beta_squared >= 0)) {
      progress.stop(Reason::indefinite, beta_squared);
      return;
    }
    const R beta = square_root(beta_squared);
    if (is_first) {
      s.phi_bar = beta;
    } else {
      const R alpha = s.alpha(real(z_a_z));
      const R gamma_bar = s.sine * s.delta_bar - s.cosine * alpha;
      const R gamma = modulus(Complex<R>(gamma_bar, beta));
      s.delta = s.cosine * s.delta_bar + s.sine * alpha;
      // So small a pivot means that the operator is singular on the space reached.
      if (!(gamma > 8 * Limits<R>::epsilon * (magnitude(s.delta) + magnitude(s.epsilon)))) {
        progress.stop(Reason::breakdown, gamma);
        return;
      }
      s.old_epsilon = s.epsilon;
      s.epsilon = s.sine * beta;
      s.delta_bar = -s.cosine * beta;
      s.inverse_gamma = 1 / gamma;
      s.cosine = gamma_bar / gamma;
      s.sine = beta / gamma;
      s.phi = s.cosine * s.phi_bar;
      s.phi_bar *= s.sine;
      s.beta_ratio = beta / s.beta;
    }
    s.beta = beta;
    s.inverse_beta = beta > 0 ? 1 / beta : 0;
  }
};

template <class T>
struct RotateAfterMap {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index /*i*/, const T& u_z, const T& z_a_z, Progress& progress,
                                 State<Real<T>>& state) const {
    Rotate<T>{}(real(u_z), z_a_z, progress, state);
  }
};

template <class T, class R = Real<T>>
struct TakeStep {
  static constexpr int items_per_thread = 2;

  FERRULE_INLINE R operator()(Index i, const State<R>& s, Span<const T> v, Span<const T> u,
                              Span<T> w, Span<T> old_w, Span<T> e, Span<T> r) const {
    const T last = w[i];
    const T next = s.inverse_gamma * (v[i] - s.old_epsilon * old_w[i] - s.delta * last);
    const T residual = s.sine * s.sine * r[i] - s.phi * s.inverse_gamma * u[i];
    e[i] += s.phi * next;
    old_w[i] = last;
    w[i] = next;
    r[i] = residual;
    return abs_squared(residual);
  }
};

template <Number T>
class Minres final : public KrylovMethod<T> {
 public:
  explicit Minres(Workspace<T>& work) : work_(work) {
    for (Vector<T>* vector : {&u_, &old_u_, &z_, &q_, &w_, &old_w_})
      *vector = Vector<T>(work.layout);
  }

  void start(Steps<T>& steps) override {
    steps.pass([this](Context& ctx) {
      for (Vector<T>* vector : {&work_.e, &w_, &old_w_}) fill(ctx, *vector, 0);
      for_each(ctx, {1, "minres: start"}, write(state_), write(z_a_z_), Reset<T>{});
      sum(ctx, work_.pass("minres: start", 3), rotate(), work_.m.weights(), read(work_.r),
          bundle<Basis<T>>(write(u_), write(old_u_), write(z_)), FirstVector<T>{});
    });
    apply_map(steps);
  }

  void iterate(Steps<T>& steps, int /*k*/) override {
    steps.apply_dot(*work_.a, z_, q_, z_, z_a_z_);
    steps.pass([this](Context& ctx) {
      sum(ctx, work_.pass("minres: lanczos", 9), rotate(), read(state_), read(z_a_z_),
          work_.m.weights(), update(q_), basis(), NextVector<T>{});
    });
    apply_map(steps);
    steps.pass([this](Context& ctx) {
      sum(ctx, work_.pass("minres: step", 12), finish(CountIteration{}, work_.stopping_test()),
          read(state_), read(q_), read(u_), update(w_), update(old_w_), update(work_.e),
          update(work_.r), TakeStep<T>{});
    });
  }

 private:
  auto basis() { return bundle<Basis<T>>(update(u_), update(old_u_), update(z_)); }
  auto rotate() {
    return finish(Rotate<T>{work_.m.map() == nullptr}, read(z_a_z_), update(work_.progress),
                  update(state_));
  }

  void apply_map(Steps<T>& steps) {
    if (work_.m.map() == nullptr) return;
    steps.apply_dot(*work_.m.map(), u_, z_, u_, u_z_);
    steps.pass([this](Context& ctx) {
      for_each(ctx, {1, "minres: rotate"}, read(u_z_), read(z_a_z_), update(work_.progress),
               update(state_), RotateAfterMap<T>{});
    });
  }

  Workspace<T>& work_;
  Vector<T> u_, old_u_, z_, q_, w_, old_w_;
  Scalar<State<Real<T>>> state_;
  Scalar<T> z_a_z_;
  Scalar<T> u_z_;
};

}  // namespace

template <class T>
std::unique_ptr<KrylovMethod<T>> make_minres(Workspace<T>& work) {
  return std::make_unique<Minres<T>>(work);
}

#define INSTANTIATE(T) template std::unique_ptr<KrylovMethod<T>> make_minres(Workspace<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
