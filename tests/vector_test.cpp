#include <ferrule/linalg/diagonal.hpp>

#include "numbers.hpp"

namespace {

using support::epsilon;
using support::exact;
using support::Exact;
using support::number;
using support::random_numbers;
using support::same_bits;

constexpr Index size = 2503;

// Checks an operation on (x, y) that leaves its result in y, against the oracle and the host's
// bits.
template <class T>
void check_update(
    fr::Context& ctx,
    const std::function<void(fr::Context&, const fr::Vector<T>&, fr::Vector<T>&)>& operation,
    const std::function<Exact(Exact, Exact)>& oracle) {
  const auto x = random_numbers<T>(size, 1);
  const auto y = random_numbers<T>(size, 2);
  const auto run = [&](fr::Context& target) {
    fr::Vector<T> result(y);
    operation(target, fr::Vector<T>(x), result);
    return result.to_host();
  };
  const std::vector<T> actual = run(ctx);
  fr::Context reference("sim");
  EXPECT_TRUE(same_bits(actual, run(reference)));
  for (Index i = 0; i < size; ++i) {
    const Exact expected = oracle(exact(x[i]), exact(y[i]));
    const long double scale =
        std::abs(expected) + 4 * (std::abs(exact(x[i])) + std::abs(exact(y[i])));
    ASSERT_LE(std::abs(exact(actual[i]) - expected), 4 * epsilon<T> * scale) << i;
  }
}

DEVICE_TEST(Vector, UpdatesMatchTheOracle) {
  support::for_each_number([&]<class T>(T) {
    const T a = number<T>(1.7, -0.3);
    const T b = number<T>(-0.6, 2.1);
    const auto check = [&](const auto& operation, const auto& oracle) {
      check_update<T>(ctx, operation, oracle);
    };
    check([&](auto& c, auto&, auto& y) { fill(c, y, a); }, [&](Exact, Exact) { return exact(a); });
    check([&](auto& c, auto& x, auto& y) { copy(c, x, y); }, [&](Exact x, Exact) { return x; });
    check([&](auto& c, auto&, auto& y) { scale(c, a, y); },
          [&](Exact, Exact y) { return exact(a) * y; });
    check([&](auto& c, auto& x, auto& y) { axpy(c, a, x, y); },
          [&](Exact x, Exact y) { return exact(a) * x + y; });
    check([&](auto& c, auto& x, auto& y) { aypx(c, a, x, y); },
          [&](Exact x, Exact y) { return x + exact(a) * y; });
    check([&](auto& c, auto& x, auto& y) { axpy(c, fr::Scalar<T>(a), x, y); },
          [&](Exact x, Exact y) { return exact(a) * x + y; });
    check([&](auto& c, auto& x, auto& y) { aypx(c, fr::Scalar<T>(a), x, y); },
          [&](Exact x, Exact y) { return x + exact(a) * y; });
    check([&](auto& c, auto& x, auto& y) { axpby(c, a, x, b, y); },
          [&](Exact x, Exact y) { return exact(a) * x + exact(b) * y; });
    check([&](auto& c, auto& x, auto& y) { waxpby(c, a, x, b, x, y); },
          [&](Exact x, Exact) { return (exact(a) + exact(b)) * x; });
    check([&](auto& c, auto& x, auto& y) { pointwise_multiply(c, x, y, y); }, std::multiplies<>());
    check([&](auto& c, auto& x, auto& y) { pointwise_divide(c, x, y, y); }, std::divides<>());
    check([&](auto& c, auto& x, auto& y) { fr::Diagonal<T>(x.clone(c)).solve(c, y, y); },
          [](Exact x, Exact y) { return y / x; });
    check(
        [&](auto& c, auto& x, auto& y) {
          fr::Diagonal<T> d(y.clone(c));
          d.scale(c, 2);
          d.shift(c, number<T>(1e3, 1));
          d.apply(c, x, y);
        },
        [&](Exact x, Exact y) { return (2.0L * y + exact(number<T>(1e3, 1))) * x; });
  });
}

DEVICE_TEST(Vector, ProductsConjugateTheRightSide) {
  support::for_each_number([&]<class T>(T) {
    const auto x = random_numbers<T>(size, 1);
    const auto y = random_numbers<T>(size, 2);
    const auto w = random_numbers<T>(size, 3);
    const fr::Vector<T> vx(x);
    const fr::Vector<T> vy(y);
    const fr::Diagonal<T> d{fr::Vector<T>(w)};
    const auto expect = [&](auto actual, const std::function<Exact(Index)>& term) {
      Exact total = 0;
      long double scale = 0;
      for (Index i = 0; i < size; ++i) {
        total += term(i);
        scale += std::abs(term(i));
      }
      EXPECT_LE(std::abs(exact(actual) - total), 8 * epsilon<T> * scale);
    };
    expect(dot(ctx, vx, vy), [&](Index i) { return std::conj(exact(y[i])) * exact(x[i]); });
    expect(adot(ctx, d, vx, vy),
           [&](Index i) { return std::conj(exact(y[i])) * exact(w[i]) * exact(x[i]); });
    expect(anorm_squared(ctx, d, vx),
           [&](Index i) { return exact(w[i]).real() * std::norm(exact(x[i])); });
    expect(norm1(ctx, vx), [&](Index i) { return std::abs(exact(x[i])); });
    expect(norm2(ctx, vx) * norm2(ctx, vx), [&](Index i) { return std::norm(exact(x[i])); });
    EXPECT_TRUE(same_bits(adot(ctx, d, vx, vy), support::tree(0, size, [&](Index i) {
                            return fr::conj(y[i]) * w[i] * x[i];
                          })));

    const std::vector<const fr::Vector<T>*> others{&vy, &vx, &vy, &vy,          &vx,
                                                   &vx, &vy, &vx, &d.entries(), &vy};
    const std::vector<T> several = dots(ctx, vx, others);
    for (std::size_t k = 0; k < others.size(); ++k)
      EXPECT_TRUE(same_bits(several[k], dot(ctx, vx, *others[k])));

    fr::Scalar<T> value;
    fr::Scalar<fr::Real<T>> norm;
    adot(ctx, d, vx, vy, value);
    EXPECT_TRUE(value.to_host() == adot(ctx, d, vx, vy));
    norm2(ctx, vx, norm);
    EXPECT_EQ(norm.to_host(), norm2(ctx, vx));
    anorm_squared(ctx, d, vx, norm);
    EXPECT_EQ(norm.to_host(), anorm_squared(ctx, d, vx));
  });
}

DEVICE_TEST(Vector, NormsSurviveExtremeValues) {
  support::for_each_number([&]<class T>(T) {
    using Limits = std::numeric_limits<fr::Real<T>>;
    for (int exponent = Limits::min_exponent - Limits::digits; exponent < Limits::max_exponent - 3;
         exponent += 11) {
      const double unit = std::ldexp(1.0, exponent);
      const fr::Vector<T> x(std::vector<T>{number<T>(3 * unit), T{0}, number<T>(-4 * unit)});
      EXPECT_NEAR(norm2(ctx, x) / unit, 5, 10 * epsilon<T>) << exponent;
      EXPECT_EQ(norm_max(ctx, x), 4 * unit);
    }
    const fr::Vector<T> infinite(
        std::vector<T>{T{1}, number<T>(-Limits::infinity()), number<T>(Limits::min())});
    const fr::Vector<T> with_nan(
        std::vector<T>{number<T>(Limits::infinity()), number<T>(Limits::quiet_NaN()), T{2}});
    const fr::Vector<T> empty;
    for (const auto& norm : std::vector<std::function<double(const fr::Vector<T>&)>>{
             [&](auto& x) { return norm1(ctx, x); }, [&](auto& x) { return norm2(ctx, x); },
             [&](auto& x) { return norm_max(ctx, x); }}) {
      EXPECT_EQ(norm(infinite), Limits::infinity());
      EXPECT_TRUE(std::isnan(norm(with_nan)));
      EXPECT_EQ(norm(empty), 0);
    }
  });
}

DEVICE_TEST(Vector, AReductionIsOneLaunchWithNoAllocation) {
  const fr::Vector<double> x(std::vector<double>(100'000, 2));
  const fr::Diagonal<double> d(x.clone(ctx));
  const auto all_five = [&] {
    return dot(ctx, x, x) + norm2(ctx, x) + adot(ctx, d, x, x) + anorm_squared(ctx, d, x) +
           anorm(ctx, d, x);
  };
  all_five();
  const fr::DeviceCounters before = ctx.device().counters();
  EXPECT_DOUBLE_EQ(all_five(), 2e6 + std::sqrt(4e5) + std::sqrt(8e5));
  const fr::DeviceCounters after = ctx.device().counters();
  EXPECT_EQ(after.launches, before.launches + 5);
  EXPECT_EQ(after.allocations, before.allocations);
  EXPECT_EQ(after.uploads + after.downloads, before.uploads + before.downloads);
}

DEVICE_TEST(Vector, MisuseIsATypedError) {
  fr::Vector<double> two(std::vector<double>{1, 1});
  fr::Vector<double> three(3);
  const fr::Diagonal<double> d(fr::Vector<double>(std::vector<double>{-1, 0}));
  EXPECT_THROW(dot(ctx, two, three), fr::UsageError);
  EXPECT_THROW(axpy(ctx, 2, two, three), fr::UsageError);
  EXPECT_THROW(adot(ctx, d, two, three), fr::UsageError);
  EXPECT_THROW(d.apply(ctx, two, two), fr::UsageError);
  EXPECT_THROW(anorm(ctx, d, two), fr::UsageError);
  fr::Scalar<double> norm;
  anorm(ctx, d, two, norm);
  EXPECT_THROW((void)norm.to_host(), fr::KernelError);
  fr::Vector<double> quotient(2);
  d.solve(ctx, two, quotient);
  EXPECT_TRUE(support::contains(support::message_of<fr::KernelError>([&] { ctx.synchronize(); }),
                                "index 1: cannot solve with a zero"));

  std::vector<double> memory(3);
  auto overlapping = fr::Vector<double>::wrap(&memory[1], 2);
  EXPECT_THROW(d.apply(ctx, fr::Vector<double>::wrap(memory.data(), 2), overlapping),
               fr::UsageError);
  EXPECT_EQ(dot(ctx, two, two), 2);
}

}  // namespace
