#include "precond/single_precision.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/detail/bits.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/several_sums.hpp"

namespace ferrule::detail {
namespace {

// Within this, a power of two and its reciprocal are both normal doubles.
constexpr int most_exponent = 1022;
constexpr int most_width = 16;

template <class T>
FERRULE_INLINE int exponent_of(T x) {
  const double size = larger(magnitude(real(x)), magnitude(imag(x)));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &size, sizeof bits);
  return smaller(larger(static_cast<int>(bits >> 52 & 0x7FF) - 1023, -most_exponent),
                 most_exponent);
}

template <class To, class From>
FERRULE_INLINE To rescaled(From x, double first, double second) {
  const auto part = [&](double value) { return static_cast<Real<To>>(value * first * second); };
  if constexpr (is_complex<To>) {
    return {part(x.re), part(x.im)};
  } else {
    return part(x);
  }
}

// One for each of some interleaved vectors.
template <int Count>
using Exponents = Several<std::int16_t, Count>;

struct KeepLarger {
  template <int Count>
  FERRULE_INLINE Exponents<Count> operator()(Exponents<Count> left,
                                             const Exponents<Count>& right) const {
    FERRULE_UNROLL
    for (int k = 0; k < Count; ++k) left.of[k] = larger(left.of[k], right.of[k]);
    return left;
  }
};

template <int Count>
Reduction<Exponents<Count>, KeepLarger> largest_exponents() {
  Exponents<Count> least{};
  for (std::int16_t& exponent : least.of) exponent = -most_exponent;
  return {least, {}};
}

// Gives the row's exponent and its negative.
template <class T>
struct MeasureRowSize {
  using IsScalarCode = void;

  FERRULE_INLINE Exponents<2> operator()(Index row, const PatternView& pattern,
                                         Span<const T> values) const {
    int most = -most_exponent;
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry)
      most = larger(most, exponent_of(values[entry]));
    return {{static_cast<std::int16_t>(most),
             static_cast<std::int16_t>(most == -most_exponent ? most : -most)}};
  }
};

template <class T, int Count>
struct MeasureElements {
  int width;

  FERRULE_INLINE Exponents<Count> operator()(Index row, Span<const T> x) const {
    Exponents<Count> found{};
    FERRULE_UNROLL
    for (int k = 0; k < Count; ++k) {
      if (Count == 1 || k < width)
        found.of[k] = static_cast<std::int16_t>(exponent_of(x[Count == 1 ? row : row * width + k]));
    }
    return found;
  }
};

template <class To, class From>
struct Convert {
  double factor;

  FERRULE_INLINE void operator()(Index i, Span<const From> x, Span<To> y) const {
    y[i] = rescaled<To>(x[i], factor, 1);
  }
};

template <class To, class From, int Count>
struct ConvertAndScale {
  double factor;
  int sign;
  int width;

  FERRULE_INLINE void operator()(Index i, const Exponents<Count>& exponents, Span<const From> x,
                                 Span<To> y) const {
    const int exponent = exponents.of[Count == 1 ? 0 : i % width];
    y[i] = rescaled<To>(x[i], power_of_two(sign * exponent), factor);
  }
};

// `Count` is one, or else the most vectors that may be interleaved.
template <Number T, Number Inner, int Count>
class PrecisionAdaptor final : public LinearMap<T> {
 public:
  PrecisionAdaptor(const Operator<Inner>& m, int exponent, int width)
      : LinearMap<T>(m.row_layout(), m.column_layout()),
        m_(m),
        exponent_(exponent),
        width_(width),
        r_(m.row_layout()),
        z_(m.row_layout()) {}

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    run(ctx, &LinearMap<Inner>::apply, r, z);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    run(ctx, &LinearMap<Inner>::apply_adjoint, r, z);
  }
  OperatorTraits declared_traits() const override { return map_of(m_).declared_traits(); }
  bool is_hermitian(Context& ctx) override { return map_of(m_).is_hermitian(ctx); }

  std::optional<Operator<T>> widened(Context& ctx, int width) override {
    const auto wide = width <= most_width ? map_of(m_).widened(ctx, width) : std::nullopt;
    if (!wide) return std::nullopt;
    return make_operator<PrecisionAdaptor<T, Inner, narrows ? most_width : 1>>(*wide, exponent_,
                                                                               width);
  }

 private:
  static constexpr bool narrows = sizeof(Inner) < sizeof(T);
  using Apply = void (LinearMap<Inner>::*)(Context&, const Vector<Inner>&, Vector<Inner>&);

  void run(Context& ctx, Apply how, const Vector<T>& r, Vector<T>& z) {
    const Range elements(r.size(), "precision: convert");
    if constexpr (narrows) {
      const Layout rows = Count == 1 ? r.layout() : Layout(r.size() / width_);
      reduce(ctx, {rows, "precision: measure"}, largest_exponents<Count>(), into(sizes_), read(r),
             MeasureElements<T, Count>{width_});
      for_each(ctx, elements, read(sizes_), read(r), write(r_),
               ConvertAndScale<Inner, T, Count>{1, -1, width_});
      (map_of(m_).*how)(ctx, r_, z_);
      for_each(ctx, elements, read(sizes_), read(z_), write(z),
               ConvertAndScale<T, Inner, Count>{power_of_two(exponent_), 1, width_});
    } else {
      for_each(ctx, elements, read(r), write(r_), Convert<Inner, T>{1});
      (map_of(m_).*how)(ctx, r_, z_);
      for_each(ctx, elements, read(z_), write(z), Convert<T, Inner>{power_of_two(exponent_)});
    }
  }

  Operator<Inner> m_;
  int exponent_;
  int width_;
  Vector<Inner> r_;
  Vector<Inner> z_;
  Scalar<Exponents<Count>> sizes_;
};

}  // namespace

template <class T>
RowSizes measure_row_sizes(Context& ctx, const SparseMap<T>& a) {
  const Exponents<2> found =
      reduce(ctx, {a.row_layout(), "precision: rows"}, largest_exponents<2>(), a.pattern()->view(),
             read(a.values()), MeasureRowSize<T>{});
  return found.of[0] == -most_exponent ? RowSizes{0, 0} : RowSizes{-found.of[1], found.of[0]};
}

template <class To, class From>
Vector<To> converted(Context& ctx, const Vector<From>& x, int exponent) {
  Vector<To> y(x.layout());
  for_each(ctx, {x.size(), "precision: convert"}, read(x), write(y),
           Convert<To, From>{power_of_two(exponent)});
  return y;
}

template <class T, class Inner>
Operator<T> in_other_precision(const Operator<Inner>& m, int exponent) {
  return make_operator<PrecisionAdaptor<T, Inner, 1>>(m, exponent, 1);
}

#define INSTANTIATE_FROM(To, From)                                   \
  template Vector<To> converted(Context&, const Vector<From>&, int); \
  template Operator<To> in_other_precision(const Operator<From>&, int);
#define INSTANTIATE(T)                                                \
  template RowSizes measure_row_sizes(Context&, const SparseMap<T>&); \
  INSTANTIATE_FROM(T, Single<T>)                                      \
  INSTANTIATE_FROM(Single<T>, T)
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace ferrule::detail
