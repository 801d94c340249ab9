#include <ferrule/linalg/vector.hpp>
#include <ferrule/parallel/extremes.hpp>

#include "linalg/dot_target.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sum_of_squares.hpp"

namespace ferrule {
namespace {

using detail::reduce_to;
using detail::SumOfSquares;

template <class T>
struct ModulusTerm {
  FERRULE_INLINE Real<T> operator()(Index i, Span<const T> x) const { return modulus(x[i]); }
};

template <class T>
struct SquareTerm {
  static constexpr int items_per_thread = is_complex<T> ? 4 : 8;
  FERRULE_INLINE SumOfSquares<Real<T>> operator()(Index i, Span<const T> x) const {
    return SumOfSquares<Real<T>>::of(x[i]);
  }
};

struct Root {
  template <class R>
  FERRULE_INLINE R operator()(const SumOfSquares<R>& squares) const {
    return squares.root();
  }
};

template <class T, class R = Real<T>>
R norm1_to(Context& ctx, const Vector<T>& x, Scalar<R>* result = nullptr) {
  return reduce_to(ctx, {x.layout(), "norm1"}, result, detail::SumOfTerms{}, detail::Unchanged{},
                   read(x), ModulusTerm<T>{});
}

template <class T, class R = Real<T>>
R norm2_to(Context& ctx, const Vector<T>& x, Scalar<R>* result = nullptr) {
  return reduce_to(ctx, Range(x.layout(), "norm2").flops(2 * x.size()), result,
                   detail::SumOfTerms{}, Root{}, read(x), SquareTerm<T>{});
}

template <class T, class R = Real<T>>
R norm_max_to(Context& ctx, const Vector<T>& x, Scalar<R>* result = nullptr) {
  return reduce_to(ctx, {x.layout(), "norm_max"}, result,
                   Reduction{R{0}, detail::KeepExtreme<true>{}}, detail::Unchanged{}, read(x),
                   ModulusTerm<T>{});
}

}  // namespace

template <class T>
T detail::dot_to_target(Context& ctx, const Range& range, const Vector<T>& x, const Vector<T>& y,
                        const DotTarget<T>& target) {
  require_layout("dot", x.layout(), y.layout());
  return sum_to_target(ctx, range, target, read(x), read(y), DotTerm<T>{});
}

template <class T>
T dot(Context& ctx, const Vector<T>& x, const Vector<T>& y) {
  return detail::dot_to_target(ctx, detail::dot_range(x), x, y, {});
}

template <class T>
void dot(Context& ctx, const Vector<T>& x, const Vector<T>& y, Scalar<T>& result) {
  detail::dot_to_target(ctx, detail::dot_range(x), x, y, {.value = &result});
}

template <class T>
Real<T> norm1(Context& ctx, const Vector<T>& x) {
  return norm1_to(ctx, x);
}

template <class T>
void norm1(Context& ctx, const Vector<T>& x, Scalar<Real<T>>& result) {
  norm1_to(ctx, x, &result);
}

template <class T>
Real<T> norm2(Context& ctx, const Vector<T>& x) {
  return norm2_to(ctx, x);
}

template <class T>
void norm2(Context& ctx, const Vector<T>& x, Scalar<Real<T>>& result) {
  norm2_to(ctx, x, &result);
}

template <class T>
Real<T> norm_max(Context& ctx, const Vector<T>& x) {
  return norm_max_to(ctx, x);
}

template <class T>
void norm_max(Context& ctx, const Vector<T>& x, Scalar<Real<T>>& result) {
  norm_max_to(ctx, x, &result);
}

#define INSTANTIATE(T)                                                                         \
  template T detail::dot_to_target(Context&, const Range&, const Vector<T>&, const Vector<T>&, \
                                   const DotTarget<T>&);                                       \
  template T dot(Context&, const Vector<T>&, const Vector<T>&);                                \
  template void dot(Context&, const Vector<T>&, const Vector<T>&, Scalar<T>&);                 \
  template Real<T> norm1(Context&, const Vector<T>&);                                          \
  template void norm1(Context&, const Vector<T>&, Scalar<Real<T>>&);                           \
  template Real<T> norm2(Context&, const Vector<T>&);                                          \
  template void norm2(Context&, const Vector<T>&, Scalar<Real<T>>&);                           \
  template Real<T> norm_max(Context&, const Vector<T>&);                                       \
  template void norm_max(Context&, const Vector<T>&, Scalar<Real<T>>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
