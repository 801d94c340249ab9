#include <cmath>
#include <ferrule/ferrule.hpp>

#include "support.hpp"

using fr::Span;

void check_sums(fr::Context& ctx, Index n) {
  const auto x = support::random_values(n, 1);
  const auto y = support::random_values(n, 2);
  const auto w = support::random_values(n, 3);
  const fr::Vector<double> x_vector(x);
  const fr::Vector<double> y_vector(y);
  const auto expect = [n](double actual, const auto& term) {
    EXPECT_TRUE(support::same_bits(actual, n > 0 ? support::tree(0, n, term) : 0.0)) << "n = " << n;
  };
  expect(fr::sum(
             ctx, n, fr::read(x_vector),
             FERRULE_LAMBDA(Index i, Span<const double> v) { return v[i]; }),
         [&](Index i) { return x[i]; });
  expect(fr::dot(ctx, x_vector, y_vector), [&](Index i) { return y[i] * x[i]; });
  expect(fr::adot(ctx, fr::Diagonal<double>(fr::Vector<double>(w)), x_vector, y_vector),
         [&](Index i) { return y[i] * w[i] * x[i]; });
}

DEVICE_TEST(Reduce, EqualsTheDefinitionAroundEveryBlockSize) {
  for (const Index n : support::sizes_around_blocks(1 << 17)) check_sums(ctx, n);
}

struct WriteIndex {
  FERRULE_INLINE Index operator()(Index i, fr::Span<Index> out) const { return out[i] = i; }
};

struct CountUnwritten {
  FERRULE_INLINE void operator()(Index /*total*/, fr::Span<const Index> out, Index& count) const {
    count = 0;
    for (Index i = 0; i < out.size(); i += 97) count += out[i] != i ? 1 : 0;
  }
};

DEVICE_TEST(Reduce, TheFinishSeesWhatTheItemsWrote) {
  fr::Array<Index> out(std::vector<Index>(300'000, -1));
  fr::Scalar<Index> unwritten(-1);
  fr::sum(ctx, out.size(), fr::finish(CountUnwritten{}, fr::read(out), fr::write(unwritten)),
          fr::update(out), WriteIndex{});
  EXPECT_EQ(unwritten.to_host(), 0);
}

DEVICE_TEST(Large, SumsEqualTheDefinition) {
  for (Index block = 1 << 18; block <= 1 << 22; block *= 2) {
    for (const Index n : {block - 1, block, block + 1}) check_sums(ctx, n);
  }
  check_sums(ctx, 100'000'007);
}

using support::Mix;

template <int Rows>
struct Number {
  static constexpr int items_per_thread = Rows;
  FERRULE_INLINE std::uint64_t operator()(Index i) const { return i; }
};

void check_mix(fr::Context& ctx, Index n) {
  const std::uint64_t expected = n > 0 ? support::tree(0, n, Number<1>{}, Mix{}) : 42;
  const fr::Reduction mix{std::uint64_t{42}, Mix{}};
  EXPECT_EQ(fr::reduce(ctx, n, mix, Number<1>{}), expected) << n;
  EXPECT_EQ(fr::reduce(ctx, n, mix, Number<2>{}), expected) << n;
  EXPECT_EQ(fr::reduce(ctx, n, mix, Number<8>{}), expected) << n;
}

DEVICE_TEST(Reduce, AnyOperatorGetsTheOneOrder) {
  for (const Index n : support::sizes_around_blocks(1 << 15)) check_mix(ctx, n);
  for (Index n = 0; n < 300; n += 7) check_mix(ctx, n);
}

// The smallest case in which a GPU joins its blocks on two levels.
ACCELERATOR_TEST(Reduce, JoinsMoreThanOneGroupOfBlocks) {
  const Index n = (1 << 24) + 4099;
  EXPECT_EQ(fr::reduce(ctx, n, fr::Reduction{std::uint64_t{42}, Mix{}}, Number<1>{}),
            support::tree(0, n, Number<1>{}, Mix{}));
}

DEVICE_TEST(Large, AnyOperatorGetsTheOneOrder) {
  for (const Index n : {(1 << 24) - 1, 1 << 24, (1 << 24) + 1, 40'000'003}) check_mix(ctx, n);
}

struct Histogram {
  short bins[41];
};

DEVICE_TEST(Reduce, TakesAStructAndFinishesOnTheDevice) {
  const auto add = FERRULE_LAMBDA(Histogram a, const Histogram& b) {
    for (int k = 0; k < 41; ++k) a.bins[k] = static_cast<short>(a.bins[k] + b.bins[k]);
    return a;
  };
  const auto term = FERRULE_LAMBDA(Index i) {
    Histogram one{};
    one.bins[i % 41] = 1;
    return one;
  };
  const Histogram all = fr::reduce(ctx, 41 * 500 + 1, fr::Reduction{Histogram{}, add}, term);
  EXPECT_EQ(all.bins[0], 501);
  EXPECT_EQ(all.bins[40], 500);

  fr::Scalar<int> calls;
  const auto count = FERRULE_LAMBDA(const Histogram& found, int& total) {
    total += 1000 + found.bins[1];
  };
  for (const Index n : {0, 41 * 300}) {
    fr::reduce(ctx, n, fr::Reduction{Histogram{}, add}, fr::finish(count, fr::update(calls)), term);
  }
  EXPECT_EQ(calls.to_host(), 2300);
}

DEVICE_TEST(Reduce, UpdatesAndSumsInOnePass) {
  fr::Array<int> y(std::vector<int>(5000, 2));
  fr::Scalar<int> total;
  fr::sum(
      ctx, y.size(), fr::into(total), fr::update(y),
      FERRULE_LAMBDA(Index i, Span<int> v) { return v[i] += 1; });
  EXPECT_EQ(total.to_host(), 15'000);
  EXPECT_EQ(y.to_host(), std::vector<int>(5000, 3));
  EXPECT_EQ(fr::sum(ctx, 5000, FERRULE_LAMBDA(Index i) { return i % 5 == 0; }), 1000);
  EXPECT_TRUE(std::signbit(fr::sum(ctx, 77, FERRULE_LAMBDA(Index) { return -0.0; })));
}

struct Element {
  FERRULE_INLINE double operator()(Index i, Span<const double> v) const { return v[i]; }
};

DEVICE_TEST(Reduce, FindsExtremesAndKeepsNan) {
  const double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> values = support::random_values(3000, 4);
  values[1700] = values[2900] = 1e3;
  values[31] = values[32] = -1e3;
  fr::Array<double> x(values);
  EXPECT_EQ(fr::max(ctx, 3000, fr::read(x), Element{}), 1e3);
  EXPECT_EQ(fr::min(ctx, 3000, fr::read(x), Element{}), -1e3);
  EXPECT_EQ(fr::argmax(ctx, 3000, fr::read(x), Element{}).index, 1700);
  EXPECT_EQ(fr::argmin(ctx, 3000, fr::read(x), Element{}).index, 31);
  EXPECT_EQ(fr::argmin(ctx, 0, fr::read(x), Element{}).index, -1);
  for (const Index place : {2999, 1024, 0}) {
    fr::update(x).on_host()[place] = std::nan("");
    EXPECT_TRUE(std::isnan(fr::max(ctx, 3000, fr::read(x), Element{})));
    EXPECT_TRUE(std::isnan(fr::min(ctx, 3000, fr::read(x), Element{})));
    EXPECT_EQ(fr::argmax(ctx, 3000, fr::read(x), Element{}).index, place);
  }
  const fr::Array<double> lowest(std::vector<double>(100, -infinity));
  EXPECT_EQ(fr::max(ctx, 100, fr::read(lowest), Element{}), -infinity);
  EXPECT_EQ(fr::argmax(ctx, 100, fr::read(lowest), Element{}).index, 0);
}
