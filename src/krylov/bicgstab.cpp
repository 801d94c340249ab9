// BiCGStab (van der Vorst, 1992), preconditioned on the right.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/random.hpp>

#include "krylov/method.hpp"
#include "krylov/quotient.hpp"
#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct State {
  T rho;  // r̂ᴴr, for the shadow residual r̂
  T alpha;
  T beta;
  T omega;
  Real<T> shadow_norm;
};

// α = ρ / r̂ᴴv. As an argument, it divides once for many items.
template <class T>
struct StepLength {
  T value;
  FERRULE_INLINE StepLength(const State<T>& state, T shadow_v)
      : value(quotient_or_zero(state.rho, shadow_v)) {}
};

// r̂ = r, or with a seed, r̂ is random.
template <class T>
struct Reset {
  using IsScalarCode = void;
  int seed;
  Index first;

  FERRULE_INLINE Both<T, Real<T>> operator()(Index i, Span<const T> r, Span<T> shadow, Span<T> e,
                                             Span<T> p, Span<T> v) const {
    e[i] = p[i] = v[i] = T{0};
    if (seed == 0) return {abs_squared(shadow[i] = r[i]), abs_squared(r[i])};
    const auto random = static_cast<Real<T>>(RandomStream(seed, first + i).uniform() - 0.5);
    shadow[i] = random;
    return {random * r[i], random * random};
  }
};

template <class T>
struct EndReset {
  FERRULE_INLINE void operator()(const Both<T, Real<T>>& sums, State<T>& state) const {
    state = {sums.first, T{0}, T{0}, T{0}, square_root(sums.second)};
  }
};

// p = r + β·(p − ω·v)
template <class T>
struct NextDirection {
  FERRULE_INLINE void operator()(Index i, const State<T>& state, Span<const T> weights,
                                 Span<const T> r, Span<const T> v, Span<T> p, Span<T> m_p) const {
    const T next = r[i] + state.beta * (p[i] - state.omega * v[i]);
    m_p[i] = weighted(weights, i, next);
    p[i] = next;
  }
};

// s = r − α·v, in place of r
template <class T>
struct HalfStep {
  FERRULE_INLINE void operator()(Index i, const StepLength<T>& alpha, Span<const T> weights,
                                 Span<const T> v, Span<T> r, Span<T> m_s) const {
    const T s = r[i] - alpha.value * v[i];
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

// ω = tᴴs / tᴴt
template <class T>
struct SetOmega {
  using IgnoresItemOutput = void;
  FERRULE_INLINE void operator()(const Both<T, Real<T>>& sums, const StepLength<T>& alpha,
                                 State<T>& state) const {
    state.alpha = alpha.value;
    state.omega = sums.second == 0 ? T{0} : sums.first / sums.second;
  }
};

// e += α·M·p + ω·M·s, and r = s − ω·t. Weights are applied a second time, so that M·s can take the
// place of M·p. Then `source` is p; with a map it is M·p, and M·s is given too.
template <class T>
struct FullStep {
  static constexpr int items_per_thread = 2;

  FERRULE_INLINE Both<T, Real<T>> operator()(Index i, const State<T>& state, Span<const T> weights,
                                             Span<const T> source, Span<const T> mapped_s,
                                             Span<const T> t, Span<const T> shadow, Span<T> e,
                                             Span<T> r) const {
    // No load depends on another, so a GPU has them all in flight at once.
    const T s = r[i];
    const T weight = weights.empty() ? T{0} : weights[i];
    const T by_map = mapped_s.empty() ? T{0} : mapped_s[i];
    const T m_p = weights.empty() ? source[i] : weight * source[i];
    const T m_s = !weights.empty() ? weight * s : mapped_s.empty() ? s : by_map;
    const T next = s - state.omega * t[i];
    const T rho = conj(shadow[i]) * next;
    e[i] += state.alpha * m_p + state.omega * m_s;
    r[i] = next;
    return {rho, abs_squared(next)};
  }
};

// β = (r̂ᴴr / ρ)·(α / ω)
template <class T, class R = Real<T>>
struct EndIteration {
  using IgnoresItemOutput = void;
  FERRULE_INLINE void operator()(const Both<T, R>& sums, const StoppingTest& test,
                                 const T& shadow_v, State<T>& state) const {
    const T rho = sums.first;
    const R norm = square_root(sums.second);
    test.count_iteration(norm);
    if (test.progress.has_stopped != 0) return;
    constexpr R negligible = Limits<R>::epsilon * Limits<R>::epsilon;
    if (shadow_v == T{0} || state.omega == T{0} ||
        modulus(rho) <= negligible * norm * state.shadow_norm) {
      test.progress.stop(Reason::breakdown);
      return;
    }
    state.beta = (rho / state.rho) * (state.alpha / state.omega);
    state.rho = rho;
  }
};

template <Number T>
class Bicgstab final : public KrylovMethod<T> {
 public:
  explicit Bicgstab(Workspace<T>& work) : work_(work) {
    for (Vector<T>* vector : {&shadow_, &p_, &v_, &t_, &m_p_, &m_s_})
      *vector = Vector<T>(work.layout);
  }

  void start(Steps<T>& steps) override {
    steps.pass([this](Context& ctx) {
      sum(ctx, work_.pass("bicgstab: start", 2), finish(EndReset<T>{}, write(state_)),
          read(work_.r), write(shadow_), write(work_.e), write(p_), write(v_),
          Reset<T>{seed_, work_.layout.first()});
    });
  }

  void iterate(Steps<T>& steps, int /*k*/) override {
    steps.pass([this](Context& ctx) {
      for_each(ctx, work_.pass("bicgstab: direction", 5), read(state_), work_.m.weights(),
               read(work_.r), read(v_), update(p_), write(m_p_), NextDirection<T>{});
    });
    if (has_map()) steps.apply(*work_.m.map(), p_, m_p_);
    steps.apply_dot(*work_.a, m_p_, v_, shadow_, shadow_v_);
    steps.pass([this](Context& ctx) {
      for_each(ctx, work_.pass("bicgstab: half step", 3), alpha(), work_.m.weights(), read(v_),
               update(work_.r), write(m_s()), HalfStep<T>{});
    });
    if (has_map()) steps.apply(*work_.m.map(), work_.r, m_s());
    steps.apply(*work_.a, m_s(), t_);
    steps.pass([this](Context& ctx) {
      sum(ctx, work_.pass("bicgstab: omega", 4), finish(SetOmega<T>{}, alpha(), update(state_)),
          read(work_.r), read(t_), OmegaTerms<T>{});
      sum(ctx, work_.pass("bicgstab: full step", 10),
          finish(EndIteration<T>{}, work_.stopping_test(), read(shadow_v_), update(state_)),
          read(state_), work_.m.weights(), read(has_map() ? m_p_ : p_),
          has_map() ? read(m_s_) : no_input<T>(), read(t_), read(shadow_), update(work_.e),
          update(work_.r), FullStep<T>{});
    });
  }

  void set_variation(int variation) override { seed_ = variation; }

 private:
  bool has_map() const { return work_.m.map() != nullptr; }
  Vector<T>& m_s() { return has_map() ? m_s_ : m_p_; }
  auto alpha() const { return bundle<StepLength<T>>(read(state_), read(shadow_v_)); }

  Workspace<T>& work_;
  Vector<T> shadow_, p_, v_, t_, m_p_, m_s_;
  Scalar<T> shadow_v_;
  Scalar<State<T>> state_;
  int seed_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<KrylovMethod<T>> make_bicgstab(Workspace<T>& work) {
  return std::make_unique<Bicgstab<T>>(work);
}

#define INSTANTIATE(T) template std::unique_ptr<KrylovMethod<T>> make_bicgstab(Workspace<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
