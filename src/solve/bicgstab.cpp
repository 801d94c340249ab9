// BiCGStab (van der Vorst, 1992), preconditioned on the right.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/number_types.hpp"
#include "solve/krylov.hpp"

namespace ferrule::detail {
namespace {

// In a `Projection`, the numerator is ρ = r̂ᴴr, the dot is r̂ᴴv, and the quotient is α.
template <class T>
struct State {
  T beta;
  T omega;
  Real<T> shadow_norm;
};

template <class T>
struct Reset {
  using IsScalarCode = void;
  FERRULE_INLINE Real<T> operator()(Index i, Span<const T> r, Span<T> shadow, Span<T> e, Span<T> p,
                                    Span<T> v) const {
    e[i] = p[i] = v[i] = T{0};
    return abs_squared(shadow[i] = r[i]);
  }
};

template <class T>
struct EndReset {
  FERRULE_INLINE void operator()(Real<T> rho, Projection<T>& step, State<T>& state) const {
    step = {rho, T{0}, T{0}};
    state = {T{0}, T{0}, square_root(rho)};
  }
};

template <class T>
struct NextDirection {
  FERRULE_INLINE void operator()(Index i, const State<T>& state, Span<const T> weights,
                                 Span<const T> r, Span<const T> v, Span<T> p, Span<T> m_p) const {
    const T next = r[i] + state.beta * (p[i] - state.omega * v[i]);
    m_p[i] = weighted(weights, i, next);
    p[i] = next;
  }
};

// r becomes s.
template <class T>
struct HalfStep {
  FERRULE_INLINE void operator()(Index i, const Projection<T>& step, Span<const T> weights,
                                 Span<const T> v, Span<T> r, Span<T> m_s) const {
    const T s = r[i] - step.quotient * v[i];
    m_s[i] = weighted(weights, i, s);
    r[i] = s;
  }
};

template <class T>
struct OmegaTerms {
  FERRULE_INLINE Both<T, Real<T>> operator()(Index i, Span<const T> s, Span<const T> t) const {
    return {conj(t[i]) * s[i], abs_squared(t[i])};
  }
};

template <class T>
struct SetOmega {
  using IgnoresItemOutput = void;
  FERRULE_INLINE void operator()(const Both<T, Real<T>>& sums, State<T>& state) const {
    state.omega = sums.second == 0 ? T{0} : sums.first / sums.second;
  }
};

template <class T>
struct FullStep {
  static constexpr int items_per_thread = 2;

  FERRULE_INLINE Both<T, Real<T>> operator()(Index i, const Projection<T>& step,
                                             const State<T>& state, Span<const T> m_p,
                                             Span<const T> m_s, Span<const T> t,
                                             Span<const T> shadow, Span<T> e, Span<T> r) const {
    const T next = r[i] - state.omega * t[i];
    const T rho = conj(shadow[i]) * next;
    e[i] += step.quotient * m_p[i] + state.omega * m_s[i];
    r[i] = next;
    return {rho, abs_squared(next)};
  }
};

template <class T, class R = Real<T>>
struct EndIteration {
  using IgnoresItemOutput = void;
  FERRULE_INLINE void operator()(const Both<T, R>& sums, const Referee& referee,
                                 Projection<T>& step, State<T>& state) const {
    const T rho = sums.first;
    const R norm = square_root(sums.second);
    referee.count_iteration(norm);
    if (referee.progress.has_stopped != 0) return;
    constexpr R negligible = Limits<R>::epsilon * Limits<R>::epsilon;
    if (step.dot == T{0} || state.omega == T{0} ||
        modulus(rho) <= negligible * norm * state.shadow_norm) {
      referee.progress.stop(Reason::breakdown);
      return;
    }
    state.beta = (rho / step.numerator) * (step.quotient / state.omega);
    step.numerator = rho;
  }
};

template <Number T>
class Bicgstab final : public KrylovMethod<T> {
 public:
  explicit Bicgstab(Workspace<T>& work) : work_(work) {
    for (Vector<T>* vector : {&shadow_, &p_, &v_, &t_, &m_p_, &m_s_})
      *vector = Vector<T>(work.layout);
  }

  void start(Context& ctx) override {
    sum(ctx, work_.pass("bicgstab: start", 2), finish(EndReset<T>{}, write(step_), write(state_)),
        read(work_.r), write(shadow_), write(work_.e), write(p_), write(v_), Reset<T>{});
  }

  void iterate(Context& ctx, int /*k*/) override {
    const Preconditioner<T>& m = work_.m;
    Vector<T>& r = work_.r;
    for_each(ctx, work_.pass("bicgstab: direction", 5), read(state_), read(m.weights), read(r),
             read(v_), update(p_), write(m_p_), NextDirection<T>{});
    if (m.map) m.map->apply(ctx, p_, m_p_);
    work_.a->apply_dot(ctx, m_p_, &v_, shadow_, {.projection = &step_});
    for_each(ctx, work_.pass("bicgstab: half step", 3), read(step_), read(m.weights), read(v_),
             update(r), write(m_s_), HalfStep<T>{});
    if (m.map) m.map->apply(ctx, r, m_s_);
    work_.a->apply(ctx, m_s_, t_);
    sum(ctx, work_.pass("bicgstab: omega", 4), finish(SetOmega<T>{}, update(state_)), read(r),
        read(t_), OmegaTerms<T>{});
    sum(ctx, work_.pass("bicgstab: full step", 10),
        finish(EndIteration<T>{}, work_.referee(), update(step_), update(state_)), read(step_),
        read(state_), read(m_p_), read(m_s_), read(t_), read(shadow_), update(work_.e), update(r),
        FullStep<T>{});
  }

 private:
  Workspace<T>& work_;
  Vector<T> shadow_, p_, v_, t_, m_p_, m_s_;
  Scalar<Projection<T>> step_;
  Scalar<State<T>> state_;
};

}  // namespace

template <class T>
std::unique_ptr<KrylovMethod<T>> make_bicgstab(Workspace<T>& work) {
  return std::make_unique<Bicgstab<T>>(work);
}

#define INSTANTIATE(T) template std::unique_ptr<KrylovMethod<T>> make_bicgstab(Workspace<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
