// Against the C library's functions in long double, which has eleven bits to spare.

#include <algorithm>
#include <cmath>
#include <ferrule/parallel.hpp>

#include "support.hpp"

using fr::Span;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Function {
  const char* name;
  double units;  // in the last place
  long double (*exact)(long double x, long double y);
};

#define UNARY(name, units)                                                \
  Function {                                                              \
    #name, units, [](long double x, long double) { return std::name(x); } \
  }
#define BINARY(name, units)                                                    \
  Function {                                                                   \
    #name, units, [](long double x, long double y) { return std::name(x, y); } \
  }

// In the order of `Evaluate`.
const std::array functions{UNARY(log, 1),   UNARY(exp, 1),   UNARY(sin, 2),    UNARY(cos, 2),
                           UNARY(tan, 4),   UNARY(cbrt, 2),  UNARY(tanh, 2),   UNARY(erf, 4),
                           UNARY(log1p, 2), UNARY(expm1, 2), BINARY(atan2, 2), BINARY(pow, 4)};

struct Point {
  double x;
  double y;
};

struct Values {
  double of[functions.size()];
};

struct Evaluate {
  FERRULE_HOST_DEVICE static Values at(Point point) {
    namespace math = fr::math;
    const auto [x, y] = point;
    return {{math::log(x), math::exp(x), math::sin(x), math::cos(x), math::tan(x), math::cbrt(x),
             math::tanh(x), math::erf(x), math::log1p(x), math::expm1(x), math::atan2(x, y),
             math::pow(x, y)}};
  }

  FERRULE_INLINE void operator()(Index i, Span<const Point> points, Span<Values> values) const {
    values[i] = at(points[i]);
  }
};

std::vector<Point> test_points() {
  std::vector<double> special{std::nan("")};
  // The last is the double that lies nearest to a multiple of π/2.
  for (const double size :
       {0.0,   5e-324, 0x1p-1022,  0.5,    1 - 1e-15, 1.0,      1 + 1e-15,
        2.0,   3.0,    6.0,        708.5,  709.7,     709.9,    744.0,
        800.0, 0x1p19, 0x1p52 + 1, 0x1p53, 1.7e308,   infinity, 6381956970095103 * 0x1p797}) {
    special.insert(special.end(), {size, -size});
  }
  std::vector<Point> points;
  for (const double x : special) {
    for (const double y : special) points.push_back({x, y});
  }
  std::mt19937_64 random(1);
  const auto within = [&](double most) {
    return most * (static_cast<double>(random()) * 0x1p-63 - 1);
  };
  for (int k = 1; k <= 2100; ++k) {
    const double near_one = 1 + within(0.4);
    points.insert(points.end(), {{within(1.5), within(1.5)},
                                 {within(8), std::round(within(8))},
                                 {within(750), within(100)},
                                 {std::ldexp(within(1), k - 1076), std::ldexp(within(1), k - 1076)},
                                 {std::ldexp(within(1), k % 90 - 60), within(10)},
                                 {near_one, within(745) / std::log(near_one)},
                                 {k * k / 4.0 * M_PI, 0.5}});
  }
  return points;
}

bool is_right(double actual, long double exact, double units) {
  const auto nearest = static_cast<double>(exact);
  if (std::isnan(nearest)) return std::isnan(actual);
  if (std::signbit(actual) != std::signbit(nearest)) return false;
  const double unit = std::nextafter(std::abs(nearest), infinity) - std::abs(nearest);
  return actual == nearest || (exact != 0 && std::abs(actual - exact) <= units * unit);
}

}  // namespace

DEVICE_TEST(Math, EachFunctionIsAccurateAndTheSameEverywhere) {
  const std::vector<Point> points = test_points();
  const fr::Array<Point> in(points);
  fr::Array<Values> out(in.size());
  fr::for_each(ctx, in.size(), fr::read(in), fr::write(out), Evaluate{});
  const std::vector<Values> values = out.to_host();
  for (std::size_t i = 0; i < points.size(); ++i) {
    const auto [x, y] = points[i];
    const Values on_host = Evaluate::at(points[i]);
    for (std::size_t k = 0; k < functions.size(); ++k) {
      const double value = values[i].of[k];
      ASSERT_TRUE(is_right(value, functions[k].exact(x, y), functions[k].units) &&
                  (std::isnan(value) || support::same_bits(value, on_host.of[k])))
          << functions[k].name << " at " << x << ", " << y << " is " << value;
    }
  }
}

TEST(Math, WholePowersAndRootsAreExact) {
  for (Index base = -99; base < 100; ++base) {
    const auto x = static_cast<double>(base);
    EXPECT_EQ(fr::math::cbrt(x * x * x), x);
    EXPECT_EQ(fr::math::pow(x * x, 0.5), std::abs(x));
    double power = 1;
    for (int exponent = 0; exponent < 8; ++exponent, power *= x)
      EXPECT_EQ(fr::math::pow(x, exponent), power);
  }
}

DEVICE_TEST(Math, NormalNumbersHaveTheirDistributionAndTheSameBits) {
  constexpr Index count = 40'000;
  fr::Array<double> drawn(count);
  fr::for_each(
      ctx, count / 2, fr::write(drawn), FERRULE_LAMBDA(Index i, Span<double> numbers) {
        fr::RandomStream stream(7, i);
        numbers[2 * i] = stream.normal();
        numbers[2 * i + 1] = stream.normal();
      });
  std::vector<double> numbers = drawn.to_host();
  for (Index i = 0; i < count; ++i)
    ASSERT_EQ(numbers[i], fr::RandomStream(7, i / 2, i % 2 * 2).normal());
  // Kolmogorov's test, which a true sample fails one time in a thousand.
  std::ranges::sort(numbers);
  double distance = 0;
  for (Index i = 0; i < count; ++i) {
    const double share = (static_cast<double>(i) + 0.5) / count;
    distance = std::max(distance, std::abs(std::erfc(-numbers[i] * M_SQRT1_2) / 2 - share));
  }
  EXPECT_LT(distance * std::sqrt(count), 1.95);
}
