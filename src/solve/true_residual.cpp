#include "solve/true_residual.hpp"

#include <cmath>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sum_of_squares.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct SubtractFromB {
  FERRULE_INLINE SumOfSquares<Real<T>> operator()(Index i, Span<const T> b, Span<T> r) const {
    return SumOfSquares<Real<T>>::of(r[i] = b[i] - r[i]);
  }
};

template <class T>
struct Share {
  using IsScalarCode = void;
  Real<T> weight;
  FERRULE_INLINE T operator()(Index i, Span<const T> x) const { return weight * x[i]; }
};

template <class T>
struct ScaleAndAdd {
  Real<T> factors[3];

  FERRULE_INLINE void operator()(Index i, Span<const T> addend, Span<T> x) const {
    const T scaled = x[i] * factors[0] * factors[1] * factors[2];
    x[i] = addend.empty() ? scaled : scaled + addend[i];
  }
};

template <class T>
void remove_mean(Context& ctx, Vector<T>& x) {
  const Share<T> share{1 / static_cast<Real<T>>(x.layout().global_size())};
  shift(ctx, -sum(ctx, {x.layout(), "solve: mean"}, read(x), share), x);
}

}  // namespace

template <Number T>
TrueResidual<T>::TrueResidual(Context& ctx, LinearMap<T>& a, const Vector<T>& b,
                              const SolveOptions& options, const SetUp<T>& set_up,
                              Workspace<T>& work)
    : a_(a),
      b_(b),
      options_(options),
      set_up_(set_up),
      work_(work),
      b_norm_(norm2(ctx, b)),
      ordinary_b_norm_(b_norm_),
      target_(larger(options.rtol * b_norm_, options.atol)),
      ordinary_target_(target_) {
  if (set_up.penalty() == nullptr) return;
  fill(ctx, work.e, 0);
  ordinary_b_norm_ = measure(ctx, work.e).ordinary;
  ordinary_target_ = larger(options.rtol * ordinary_b_norm_, options.atol);
}

template <Number T>
double TrueResidual<T>::compute(Context& ctx, const Vector<T>& x) {
  a_.apply(ctx, x, work_.r);
  return sum(ctx, work_.pass("solve: residual", 3), read(b_), update(work_.r), SubtractFromB<T>{})
      .root();
}

template <Number T>
Residual TrueResidual<T>::measure(Context& ctx, Vector<T>& x) {
  const PenaltyRows<T>* penalty = set_up_.penalty();
  if (options_.constant_null_space) remove_mean(ctx, x);
  if (penalty != nullptr) {
    penalty->clear(ctx, x);
    for (int step = 0; step < 2; ++step) {
      compute(ctx, x);
      penalty->relax(ctx, work_.r, x);
    }
  }
  const double whole = compute(ctx, x);
  Residual residual{whole, whole, whole};
  if (penalty != nullptr) {
    penalty->clear(ctx, work_.r);
    residual.ordinary = residual.solvable = norm2(ctx, work_.r);
  }
  // Only for a Hermitian operator is it known that the constants lie outside its range.
  if (options_.constant_null_space && set_up_.is_hermitian()) {
    remove_mean(ctx, work_.r);
    residual.solvable = norm2(ctx, work_.r);
  }
  return residual;
}

template <class T>
void scale_by_power_of_two(Context& ctx, int exponent, Vector<T>& x,
                           const std::type_identity_t<Vector<T>>* addend) {
  const Real<T> third = std::ldexp(Real<T>{1}, exponent / 3);
  const Real<T> rest = std::ldexp(Real<T>{1}, exponent - 2 * (exponent / 3));
  for_each(ctx, {x.size(), "solve: rescale"}, addend != nullptr ? read(*addend) : no_input<T>(),
           update(x), ScaleAndAdd<T>{{third, third, rest}});
}

#define INSTANTIATE(T)            \
  template class TrueResidual<T>; \
  template void scale_by_power_of_two(Context&, int, Vector<T>&, const Vector<T>*);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
