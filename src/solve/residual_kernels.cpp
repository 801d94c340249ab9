#include "solve/residual_kernels.hpp"

#include <cmath>
#include <ferrule/parallel/extremes.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "linalg/sum_of_squares.hpp"

namespace ferrule::detail {
namespace {

template <class R>
struct SquaresAndLargest {
  SumOfSquares<R> squares;
  R largest;

  FERRULE_INLINE friend SquaresAndLargest operator+(const SquaresAndLargest& a,
                                                    const SquaresAndLargest& b) {
    return {a.squares + b.squares, KeepExtreme<true>{}(a.largest, b.largest)};
  }
};

template <class T, class R = Real<T>>
struct SubtractFromB {
  FERRULE_INLINE SquaresAndLargest<R> operator()(Index i, Span<const T> b, Span<const T> x,
                                                 Span<T> r) const {
    const R largest = KeepExtreme<true>{}(magnitude(real(x[i])), magnitude(imag(x[i])));
    return {SumOfSquares<R>::of(r[i] = b[i] - r[i]), largest};
  }
};

// A sum of products with the rounding error of each step beside it (Ogita, Rump and Oishi, 2005).
// A fused multiply-add is exactly rounded, so it has the same bits everywhere.
struct CompensatedSum {
  double sum;
  double error = 0;

  FERRULE_INLINE void add_product(double a, double b) {
    const double product = a * b;
    const double next = sum + product;
    const double taken = next - sum;
    error += __builtin_fma(a, b, -product) + ((sum - (next - taken)) + (product - taken));
    sum = next;
  }

  template <class R>
  FERRULE_INLINE R as() const {
    return static_cast<R>(sum + error);
  }
};

template <class T, class R = Real<T>>
struct AccurateRow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<const T> b, const WithGhosts<T>& x, Span<T> r) const {
    CompensatedSum re{real(b[row])};
    [[maybe_unused]] CompensatedSum im{imag(b[row])};
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry) {
      const T a = -values[entry];
      const T factor = x[pattern.columns[entry]];
      re.add_product(real(a), real(factor));
      if constexpr (is_complex<T>) {
        re.add_product(-a.im, factor.im);
        im.add_product(a.re, factor.im);
        im.add_product(a.im, factor.re);
      }
    }
    if constexpr (is_complex<T>) {
      r[row] = T{re.as<R>(), im.as<R>()};
    } else {
      r[row] = re.as<R>();
    }
  }
};

template <class T>
struct SumModuli {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<const T> b, const WithGhosts<T>& x, Span<T> sums) const {
    Real<T> total = modulus(b[row]);
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry)
      total += modulus(values[entry] * x[pattern.columns[entry]]);
    sums[row] = total;
  }
};

template <class T, class R = Real<T>>
struct ScaledSquares {
  using IsScalarCode = void;

  FERRULE_INLINE Both<SumOfSquares<R>> operator()(Index i, Span<const R> scales, Span<const T> r,
                                                  Span<const T> b) const {
    if (scales[i] == 0) return {};
    return {SumOfSquares<R>::of(r[i] / scales[i]), SumOfSquares<R>::of(b[i] / scales[i])};
  }
};

template <class T, class R = Real<T>>
struct RowWeight {
  using IsScalarCode = void;
  double reference;

  FERRULE_INLINE void operator()(Index i, Span<const R> scales, Span<T> weights) const {
    // A weight is used squared, on either side of 1.
    constexpr auto heaviest = static_cast<R>(Limits<R>::single ? 0x1p24 : 0x1p200);
    R weight = 1;
    while (weight < heaviest && scales[i] > 0 && weight * double{scales[i]} < reference)
      weight *= 2;
    weights[i] = weight;
  }
};

template <class T>
struct ScaleAndAdd {
  Real<T> factors[3];

  FERRULE_INLINE void operator()(Index i, Span<const T> addend, Span<T> x) const {
    const T scaled = x[i] * factors[0] * factors[1] * factors[2];
    x[i] = addend.empty() ? scaled : scaled + addend[i];
  }
};

}  // namespace

template <class T>
ResidualSize subtract_from(Context& ctx, const Vector<T>& b, const Vector<T>& x, Vector<T>& r) {
  const auto total = sum(ctx, Range(r.layout(), "solve: residual").flops(3 * r.size()), read(b),
                         read(x), update(r), SubtractFromB<T>{});
  return {total.squares.root(), total.largest};
}

template <class T>
void accurate_residual(Context& ctx, const SparseMap<T>& a, const Vector<T>& b, const Vector<T>& x,
                       Vector<T>& r) {
  GhostFetcher<T> fetch(*a.pattern());
  for_each(ctx, {r.layout(), "solve: accurate residual"}, a.pattern()->view(), read(a.values()),
           read(b), fetch(ctx, x), write(r), AccurateRow<T>{});
}

template <class T>
Vector<T> sums_of_moduli(Context& ctx, const SparseMap<T>& a, const Vector<T>& b,
                         const Vector<T>& x) {
  GhostFetcher<T> fetch(*a.pattern());
  Vector<T> sums(b.layout());
  for_each(ctx, {b.layout(), "solve: size of terms"}, a.pattern()->view(), read(a.values()),
           read(b), fetch(ctx, x), write(sums), SumModuli<T>{});
  return sums;
}

template <class T>
Both<double> row_scaled_norms(Context& ctx, const Array<Real<T>>& scales, const Vector<T>& r,
                              const Vector<T>& b) {
  const auto [of_r, of_b] = sum(ctx, {r.layout(), "solve: scaled residual"}, read(scales), read(r),
                                read(b), ScaledSquares<T>{});
  return {of_r.root(), of_b.root()};
}

template <class T>
Vector<T> row_weights(Context& ctx, const Layout& layout, const Array<Real<T>>& scales,
                      double reference) {
  Vector<T> weights(layout);
  for_each(ctx, {layout, "solve: row weights"}, read(scales), write(weights),
           RowWeight<T>{reference});
  return weights;
}

template <class T>
void scale_by_power_of_two(Context& ctx, int exponent, Vector<T>& x,
                           const Given<Vector<T>>* addend) {
  const Real<T> third = std::ldexp(Real<T>{1}, exponent / 3);
  const Real<T> rest = std::ldexp(Real<T>{1}, exponent - 2 * (exponent / 3));
  for_each(ctx, {x.size(), "solve: rescale"}, addend != nullptr ? read(*addend) : no_input<T>(),
           update(x), ScaleAndAdd<T>{{third, third, rest}});
}

#define INSTANTIATE(T)                                                                           \
  template ResidualSize subtract_from(Context&, const Vector<T>&, const Vector<T>&, Vector<T>&); \
  template void accurate_residual(Context&, const SparseMap<T>&, const Vector<T>&,               \
                                  const Vector<T>&, Vector<T>&);                                 \
  template Vector<T> sums_of_moduli(Context&, const SparseMap<T>&, const Vector<T>&,             \
                                    const Vector<T>&);                                           \
  template Both<double> row_scaled_norms(Context&, const Array<Real<T>>&, const Vector<T>&,      \
                                         const Vector<T>&);                                      \
  template Vector<T> row_weights<T>(Context&, const Layout&, const Array<Real<T>>&, double);     \
  template void scale_by_power_of_two(Context&, int, Vector<T>&, const Vector<T>*);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
