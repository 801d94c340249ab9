#include <algorithm>
#include <ferrule/parallel.hpp>
#include <numeric>

#include "support.hpp"

using fr::Span;

DEVICE_TEST(ForEach, VisitsEachIndexOnce) {
  for (const Index n : support::sizes_around_blocks(1 << 16)) {
    fr::Array<Index> visits(n + 1);
    fr::for_each(
        ctx, n, fr::update(visits), FERRULE_LAMBDA(Index i, Span<Index> v) { v[i] += i + 1; });
    std::vector<Index> expected(n + 1);
    std::iota(expected.begin(), expected.end() - 1, 1);
    ASSERT_EQ(visits.to_host(), expected) << n;
  }
}

DEVICE_TEST(ForEach, RefusesBadRanges) {
  fr::Array<int> x(4);
  const auto clear = FERRULE_LAMBDA(Index i, Span<int> v) { v[i] = 0; };
  EXPECT_THROW(fr::for_each(ctx, -1, fr::write(x), clear), fr::UsageError);
  EXPECT_THROW(fr::for_each(ctx, fr::Box(2, 2), fr::write(x), clear), fr::UsageError);
  EXPECT_THROW((void)fr::view(fr::read(x), 3, 2), fr::UsageError);
  EXPECT_THROW(fr::Array<int>(-1), fr::UsageError);
}

DEVICE_TEST(ForEach, CoversTheInteriorOfAPaddedArray) {
  const Index nz = 5;
  const Index ny = 37;
  const Index nx = 301;
  fr::Array<Index> u(nz * ny * nx);
  const fr::Box interior({1, nz - 1}, {2, ny - 2}, {3, nx - 1});
  fr::for_each(
      ctx, interior, fr::view(fr::update(u), nz, ny, nx),
      FERRULE_LAMBDA(Index k, Index j, Index i, fr::View<Index, 3> v) {
        v(k, j, i) += 1'000'000 * k + 1000 * j + i;
      });
  std::vector<Index> expected(u.size());
  for (Index k = 1; k < nz - 1; ++k) {
    for (Index j = 2; j < ny - 2; ++j) {
      for (Index i = 3; i < nx - 1; ++i)
        expected[(k * ny + j) * nx + i] = 1'000'000 * k + 1000 * j + i;
    }
  }
  EXPECT_EQ(u.to_host(), expected);
}

DEVICE_TEST(ForEach, ABoxReducesInRowMajorOrder) {
  const std::vector<double> values = support::random_values(Index{70} * 300, 1);
  const fr::Array<double> u(values);
  const auto term = FERRULE_LAMBDA(Index j, Index i, fr::View<const double, 2> v) {
    return v(j, i);
  };
  for (const Index width : {1, 2, 7, 256, 298}) {
    const double expected = support::tree(
        0, 68 * width, [&](Index n) { return values[(1 + n / width) * 300 + 1 + n % width]; });
    EXPECT_EQ(fr::sum(ctx, fr::Box({1, 69}, {1, 1 + width}), fr::view(fr::read(u), 70, 300), term),
              expected);
  }
  EXPECT_EQ(fr::sum(ctx, fr::Box({1, 0}, 300), fr::view(fr::read(u), 70, 300), term), 0);
}

struct Swarm {
  Span<const double> mass;
  Span<double> speed;
};

DEVICE_TEST(ForEach, TakesAStructOfArraysAndAScalar) {
  const fr::Array<double> mass(std::vector<double>{1, 2, 4});
  fr::Array<double> speed(std::vector<double>{10, 20, 30});
  const fr::Scalar<double> impulse(8);
  fr::for_each(
      ctx, 3, fr::bundle<Swarm>(fr::read(mass), fr::update(speed)), fr::read(impulse),
      FERRULE_LAMBDA(Index i, Swarm swarm, double push) {
        swarm.speed[i] += push / swarm.mass[i];
      });
  EXPECT_EQ(speed.to_host(), (std::vector<double>{18, 24, 32}));
}

DEVICE_TEST(Scan, FollowsItsFixedOrder) {
  for (const Index n : support::sizes_around_blocks(1 << 12)) {
    const std::vector<double> values = support::random_values(n, 2);
    std::vector<double> expected(n);
    for (Index end = 1; end <= n; ++end) {
      const Index block = end & -end;
      const double last = support::tree(end - block, block, [&](Index i) { return values[i]; });
      expected[end - 1] = end == block ? last : expected[end - block - 1] + last;
    }
    fr::Array<double> in(values);
    fr::Array<double> out(n);
    fr::scan(ctx, fr::Reduction{0.0, fr::Plus{}}, in, out);
    ASSERT_EQ(out.to_host(), expected) << n;
    fr::exclusive_scan(ctx, fr::Reduction{0.0, fr::Plus{}}, in, in);
    expected.insert(expected.begin(), 0);
    expected.pop_back();
    ASSERT_EQ(in.to_host(), expected) << n;
  }
}

template <class Key>
void check_sort(fr::Context& ctx, const std::vector<Key>& keys) {
  std::vector<int> expected(keys.size());
  std::iota(expected.begin(), expected.end(), 0);
  fr::Array<Key> sorted(keys);
  fr::Array<int> origins(expected);
  fr::sort(ctx, sorted, origins);
  const auto is_nan = [](Key key) { return std::isnan(static_cast<double>(key)); };
  const auto is_before = [&](int a, int b) {
    return is_nan(keys[b]) ? !is_nan(keys[a]) : keys[a] < keys[b];
  };
  std::sort(expected.begin(), expected.end(),
            [&](int a, int b) { return is_before(a, b) || (!is_before(b, a) && a < b); });
  EXPECT_EQ(origins.to_host(), expected);
  std::vector<Key> expected_keys(keys.size());
  std::transform(expected.begin(), expected.end(), expected_keys.begin(),
                 [&](int k) { return keys[k]; });
  EXPECT_TRUE(support::same_bits(sorted.to_host(), expected_keys));
}

DEVICE_TEST(Sort, IsStable) {
  for (const Index n : {0, 1, 1000, 140'000}) {
    const std::vector<double> values = support::random_values(n, 3);
    check_sort(ctx, std::vector<int>(values.begin(), values.end()));
    check_sort(ctx, values);
  }
  const double infinity = std::numeric_limits<double>::infinity();
  check_sort<double>(ctx, {0.0, -std::nan(""), infinity, -0.0, -infinity, 0.0, std::nan(""), -1});
}

ACCELERATOR_TEST(Large, MoreThanFourBillionItems) {
  if (ctx.device().description().find("the CPU") != std::string::npos)
    GTEST_SKIP() << "it needs a GPU";
  const Index n = (Index{1} << 32) + 1'000'003;
  fr::Array<std::uint8_t> x(n);
  fr::for_each(
      ctx, n, fr::write(x),
      FERRULE_LAMBDA(Index i, Span<std::uint8_t> v) { v[i] = static_cast<std::uint8_t>(i % 251); });
  const Index total = fr::sum(
      ctx, n, fr::read(x),
      FERRULE_LAMBDA(Index i, Span<const std::uint8_t> v) { return Index{v[i]} + (i >> 32); });
  EXPECT_EQ(total, n / 251 * (250 * 251 / 2) + n % 251 * (n % 251 - 1) / 2 + 1'000'003);
}
