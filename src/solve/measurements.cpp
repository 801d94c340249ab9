#include "solve/measurements.hpp"

#include <cmath>
#include <ferrule/parallel/extremes.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/portable/random.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {
namespace {

// Far above the rounding of single precision, and far below any departure that is meant.
constexpr double probe_tolerance = 1e-3;

template <class T>
FERRULE_INLINE Both<Index> sign_of(T entry) {
  return {real(entry) > 0 ? 1 : 0, real(entry) < 0 ? 1 : 0};
}

struct JoinSummaries {
  FERRULE_INLINE RowSummary operator()(const RowSummary& a, const RowSummary& b) const {
    const KeepExtreme<true> most;
    return {most(a.largest_coupling, b.largest_coupling),
            most(a.largest_diagonal, b.largest_diagonal),
            smaller(a.smallest_scale, b.smallest_scale),
            most(a.norm, b.norm),
            most(a.largest_imbalance, b.largest_imbalance),
            a.total_imbalance + b.total_imbalance,
            a.signs + b.signs,
            a.zero_diagonals + b.zero_diagonals,
            a.lone_diagonals + b.lone_diagonals};
  }
};

template <class T>
struct SummarizeRow {
  using IsScalarCode = void;

  FERRULE_INLINE RowSummary operator()(Index row, const PatternView& pattern, Span<const T> values,
                                       Span<Real<T>> scales) const {
    Real<T> coupling = 0;
    Real<T> moduli = 0;
    T diagonal{0};
    T total{0};
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry) {
      const T value = values[entry];
      const Real<T> size = modulus(value);
      const bool on_diagonal = pattern.columns[entry] == row;
      diagonal = on_diagonal ? value : diagonal;
      coupling = larger(coupling, on_diagonal ? 0 : size);
      moduli += size;
      total += value;
    }
    const Real<T> scale = scales[row] = larger(coupling, modulus(diagonal));
    const T imbalance = moduli == 0 ? T{0} : total / moduli;
    return {coupling,
            modulus(diagonal),
            scale > 0 ? scale : Limits<double>::infinity,
            moduli,
            modulus(imbalance),
            real(imbalance),
            sign_of(diagonal),
            diagonal == T{0} && coupling > 0 ? 1 : 0,
            diagonal != T{0} && coupling == 0 ? 1 : 0};
  }
};

template <class T>
struct CountSigns {
  using IsScalarCode = void;
  FERRULE_INLINE Both<Index> operator()(Index i, Span<const T> diagonal) const {
    return sign_of(diagonal[i]);
  }
};

template <class T>
struct WeighCouplings {
  using IsScalarCode = void;

  FERRULE_INLINE CouplingSums operator()(Index row, const PatternView& pattern,
                                         Span<const T> values) const {
    const double own = real(pattern.value_at(values, row, row));
    Both<double> sums{};
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry) {
      const double size = pattern.columns[entry] == row ? 0 : modulus(values[entry]);
      const double opposed =
          larger(own > 0 ? -real(values[entry]) : real(values[entry]), Real<T>{0});
      sums = sums + Both<double>{smaller(size, opposed), size - smaller(size, opposed)};
    }
    // A row with no couplings counts as a balanced one. So does one that might outweigh all others.
    const double total = sums.first + sums.second;
    if (total == 0 || total > 100 * magnitude(own)) return {1, 0, 0};
    const double opposed = sums.first / magnitude(own);
    const double others = sums.second / magnitude(own);
    return {opposed, others, magnitude(1 - (opposed - others)) < 1e-3 ? 1.0 : 0.0};
  }
};

// The first three powers of a row's number of couplings.
struct MeasureDegree {
  using IsScalarCode = void;
  static constexpr Index most_degree = 200;

  FERRULE_INLINE Several<Index, 3> operator()(Index row, const PatternView& pattern) const {
    const Index degree = smaller(larger<Index>(pattern.length(row) - 1, 0), most_degree);
    return {{degree, degree * degree, degree * degree * degree}};
  }
};

template <class T>
struct MultiplyRandomly {
  using IsScalarCode = void;
  int seed;
  Index first;

  FERRULE_INLINE void operator()(Index i, Span<const T> x, Span<T> y) const {
    const auto factor = static_cast<Real<T>>(2 * RandomStream(seed, first + i).uniform() - 1);
    y[i] = x.empty() ? T{factor} : factor * x[i];
  }
};

template <class T>
struct Share {
  using IsScalarCode = void;
  Real<T> weight;
  FERRULE_INLINE T operator()(Index i, Span<const T> x) const { return weight * x[i]; }
};

template <class T>
Vector<T> product(Context& ctx, LinearMap<T>& a, const Vector<T>& x) {
  Vector<T> y(a.row_layout());
  a.apply(ctx, x, y);
  return y;
}

}  // namespace

template <class T>
RowSummary summarize_rows(Context& ctx, const SparseMap<T>& a, Array<Real<T>>& scales) {
  const RowSummary none{0, 0, Limits<double>::infinity, 0, 0, 0, {}, 0, 0};
  return reduce(ctx, {a.row_layout(), "solve: measure rows"}, Reduction{none, JoinSummaries{}},
                a.pattern()->view(), read(a.values()), write(scales), SummarizeRow<T>{});
}

template <class T>
Both<Index> count_signs(Context& ctx, const Vector<T>& diagonal) {
  return sum(ctx, {diagonal.layout(), "solve: signs"}, read(diagonal), CountSigns<T>{});
}

template <class T>
CouplingSums weigh_couplings(Context& ctx, const SparseMap<T>& a) {
  const auto rows = static_cast<double>(a.row_layout().global_size());
  const CouplingSums sums = sum(ctx, {a.row_layout(), "solve: couplings"}, a.pattern()->view(),
                                read(a.values()), WeighCouplings<T>{});
  return {sums.opposed / rows, sums.others / rows, sums.balanced / rows};
}

// The ratio is one if all coupled rows are alike, and up to 1.3 for elements of a higher order.
bool has_hubs(Context& ctx, const Pattern& pattern) {
  const Several<Index, 3> sums =
      sum(ctx, {row_layout(pattern), "solve: degrees"}, pattern.view(), MeasureDegree{});
  const auto power = [&](int k) { return static_cast<double>(sums.of[k - 1]); };
  return power(1) * power(3) > 2 * power(2) * power(2);
}

template <class T>
Vector<T> with_random_factors(Context& ctx, const Layout& layout, int seed,
                              const Given<Vector<T>>* x) {
  Vector<T> y(layout);
  for_each(ctx, {layout, "solve: random"}, x != nullptr ? read(*x) : no_input<T>(), write(y),
           MultiplyRandomly<T>{seed, layout.first()});
  return y;
}

template <class T>
double asymmetry(Context& ctx, LinearMap<T>& a, Vector<T> u, Vector<T> v) {
  for (Vector<T>* vector : {&u, &v}) {
    const Real<T> norm = norm2(ctx, *vector);
    if (norm < Limits<Real<T>>::smallest) return 0;
    scale(ctx, 1 / norm, *vector);
  }
  const Vector<T> a_u = product(ctx, a, u);
  const Vector<T> a_v = product(ctx, a, v);
  const T forward = dot(ctx, a_u, v);
  const double difference = modulus(forward - conj(dot(ctx, a_v, u)));
  const double a_u_norm = norm2(ctx, a_u);
  return difference == 0 ? 0 : difference / (a_u_norm + norm2(ctx, a_v));
}

template <class T>
bool seems_hermitian(Context& ctx, LinearMap<T>& a) {
  const Layout& layout = a.row_layout();
  Vector<T> u = with_random_factors<T>(ctx, layout, 1);
  // A product with a random vector is smaller than its bound by the root of their length.
  return asymmetry(ctx, a, std::move(u), with_random_factors<T>(ctx, layout, 2)) *
             std::sqrt(static_cast<double>(layout.global_size())) <=
         probe_tolerance;
}

template <class T>
bool seems_linear(Context& ctx, LinearMap<T>& a) {
  Vector<T> u = with_random_factors<T>(ctx, a.row_layout(), 1);
  const Vector<T> v = with_random_factors<T>(ctx, a.row_layout(), 2);
  Vector<T> apart = product(ctx, a, u);
  axpy(ctx, 1, product(ctx, a, v), apart);
  axpy(ctx, 1, v, u);
  const double size = norm2(ctx, apart);
  axpy(ctx, -1, product(ctx, a, u), apart);
  return norm2(ctx, apart) <= probe_tolerance * size;
}

template <class T>
bool seems_to_annihilate_constants(Context& ctx, LinearMap<T>& a) {
  Vector<T> x = with_random_factors<T>(ctx, a.row_layout(), 1);
  const double usual = norm2(ctx, product(ctx, a, x));
  fill(ctx, x, 1);
  return norm2(ctx, product(ctx, a, x)) <= 256 * Limits<Real<T>>::epsilon * usual;
}

template <class T>
T mean(Context& ctx, const Vector<T>& x) {
  const Share<T> share{1 / static_cast<Real<T>>(x.layout().global_size())};
  return sum(ctx, {x.layout(), "solve: mean"}, read(x), share);
}

#define INSTANTIATE(T)                                                                       \
  template RowSummary summarize_rows(Context&, const SparseMap<T>&, Array<Real<T>>&);        \
  template Both<Index> count_signs(Context&, const Vector<T>&);                              \
  template CouplingSums weigh_couplings(Context&, const SparseMap<T>&);                      \
  template Vector<T> with_random_factors<T>(Context&, const Layout&, int, const Vector<T>*); \
  template double asymmetry(Context&, LinearMap<T>&, Vector<T>, Vector<T>);                  \
  template bool seems_hermitian(Context&, LinearMap<T>&);                                    \
  template bool seems_linear(Context&, LinearMap<T>&);                                       \
  template bool seems_to_annihilate_constants(Context&, LinearMap<T>&);                      \
  template T mean(Context&, const Vector<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
