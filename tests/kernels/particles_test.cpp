#include <algorithm>
#include <ferrule/parallel.hpp>
#include <numeric>

#include "support.hpp"

using fr::Span;
using support::contains;
using support::message_of;
using support::Mix;
using support::same_bits;

template <class T, class Combine>
void check_scans(fr::Context& ctx, const fr::Reduction<T, Combine>& reduction,
                 const std::vector<T>& values) {
  const auto n = std::ssize(values);
  // A prefix is a shorter one and then a whole subtree.
  std::vector<T> expected{reduction.identity};
  for (Index end = 1; end <= n; ++end) {
    const Index start = end & (end - 1);
    const T block =
        support::tree(start, end - start, [&](Index i) { return values[i]; }, reduction.combine);
    expected.push_back(start > 0 ? reduction.combine(expected[start], block) : block);
  }
  fr::Array<T> in(values);
  fr::Array<T> out(n);
  fr::Scalar<T> totals[2];
  fr::Graph graph(
      [&](fr::Context& target) { fr::exclusive_scan(target, reduction, in, out, totals[0]); });
  graph.replay(ctx);
  graph.replay(ctx);
  fr::scan(ctx, reduction, in, in, totals[1]);
  EXPECT_TRUE(same_bits(out.to_host(), std::vector(expected.begin(), expected.end() - 1))) << n;
  EXPECT_TRUE(same_bits(in.to_host(), std::vector(expected.begin() + 1, expected.end()))) << n;
  for (const auto& total : totals) EXPECT_TRUE(same_bits(total.to_host(), expected.back())) << n;
}

template <class T>
std::vector<T> counting(Index n) {
  std::vector<T> values(n);
  std::iota(values.begin(), values.end(), T{1});
  return values;
}

DEVICE_TEST(Scan, KeepsItsOrderAndGivesItsTotalInAGraph) {
  std::vector<Index> sizes = support::sizes_around_blocks(1 << 14);
  sizes.insert(sizes.end(), {12'288, 29'272, 300'001});
  for (const Index n : sizes) {
    check_scans(ctx, fr::Reduction{std::uint64_t{5}, Mix{}}, counting<std::uint64_t>(n));
    check_scans(ctx, fr::Reduction{std::uint8_t{9}, fr::Plus{}}, counting<std::uint8_t>(n));
  }
}

DEVICE_TEST(Large, AScanOfThreeLevelsOfTiles) {
  fr::Context threads("host", {.threads = 4});
  for (fr::Context* on : {&ctx, &threads}) {
    check_scans(*on, fr::Reduction{std::uint64_t{5}, Mix{}},
                counting<std::uint64_t>(Index{1024 + 35} * 4096 + 77));
  }
}

template <int Count>
struct Wide {
  std::uint64_t word[Count];
};

struct MixWords {
  template <int Count>
  FERRULE_INLINE Wide<Count> operator()(Wide<Count> left, const Wide<Count>& right) const {
    for (int k = 0; k < Count; ++k) left.word[k] = Mix{}(left.word[k], right.word[k]);
    return left;
  }
};

template <int Count>
std::vector<Wide<Count>> wide_values(Index n) {
  std::vector<Wide<Count>> values(n);
  for (Index k = 0; k < n * Count; ++k) values[k / Count].word[k % Count] = k;
  return values;
}

// On a GPU, each of these sizes has a tile of its own.
DEVICE_TEST(Scan, TakesLargeValues) {
  for (const Index n : {300, 9001}) {
    check_scans(ctx, fr::Reduction{Wide<2>{}, MixWords{}}, wide_values<2>(n));
    check_scans(ctx, fr::Reduction{Wide<3>{}, MixWords{}}, wide_values<3>(n));
    check_scans(ctx, fr::Reduction{Wide<32>{}, MixWords{}}, wide_values<32>(n));
  }
  std::vector<fr::Tally> tallies(4200);
  for (std::size_t k = 0; k < tallies.size(); ++k) tallies[k].add(k % 3 == 0 ? -1e200 : 0.1);
  check_scans(ctx, fr::Reduction{fr::Tally{}, fr::Plus{}}, tallies);
}

template <int Count>
struct SkipsSevenths {
  FERRULE_INLINE bool operator()(Index i, Span<const Wide<Count>> in) const {
    return in[i].word[Count - 1] % 7 != 0;
  }
};

template <int Count>
void check_wide_selection(fr::Context& ctx, Index n) {
  std::vector<Wide<Count>> values = wide_values<Count>(n);
  fr::Array<Wide<Count>> out;
  fr::copy_if(ctx, fr::Array(values), out, SkipsSevenths<Count>{});
  std::erase_if(values, [](const Wide<Count>& value) { return value.word[Count - 1] % 7 == 0; });
  EXPECT_TRUE(same_bits(out.to_host(), values)) << n << " of " << Count << " words";
}

DEVICE_TEST(CopyIf, TakesLargeElements) {
  for (const Index n : {300, 9001}) {
    check_wide_selection<2>(ctx, n);
    check_wide_selection<4>(ctx, n);
    check_wide_selection<16>(ctx, n);
    check_wide_selection<17>(ctx, n);
  }
}

struct IsChosen {
  Index culprit = -1;

  FERRULE_INLINE bool operator()(Index i, Span<const Index> in, Span<const bool> flags) const {
    if (i == culprit) FERRULE_THROW("no opinion");
    return flags[i] && in[i] > 0;
  }
};

DEVICE_TEST(CopyIf, KeepsTheOrder) {
  std::mt19937 random(1);
  for (const Index n : {0, 1, 33, 4096, 4097, 150'001}) {
    for (const unsigned percent : {0, 40, 100}) {
      SCOPED_TRACE(testing::Message() << percent << "% of " << n);
      const fr::Array<Index> in(counting<Index>(n));
      fr::Array<bool> flags(n);
      std::vector<Index> kept;
      for (const auto flag = write(flags).on_host(); const Index value : in.to_host()) {
        flag[value - 1] = random() % 100 < percent;
        if (flag[value - 1]) kept.push_back(value);
      }
      std::vector<Index> twice(2 * kept.size());
      std::ranges::copy(kept, std::ranges::copy(kept, twice.begin()).out);

      fr::Array<Index> out(5);
      EXPECT_EQ(fr::copy_if(ctx, in, out, read(flags), IsChosen{}), std::ssize(kept));
      EXPECT_EQ(out.to_host(), kept);
      EXPECT_EQ(fr::append_if(ctx, in, out, read(flags), IsChosen{}), std::ssize(kept));
      EXPECT_EQ(out.to_host(), twice);

      fr::Array<Index> room(std::ssize(twice) + 1);
      fr::Scalar<Index> count(77);
      fr::Graph graph([&](fr::Context& target) {
        fr::copy_if(target, in, room, count, read(flags), IsChosen{});
        fr::append_if(target, in, room, count, read(flags), IsChosen{});
      });
      graph.replay(ctx);
      graph.replay(ctx);
      EXPECT_EQ(count.to_host(), std::ssize(twice));
      twice.push_back(0);
      EXPECT_EQ(room.to_host(), twice);
    }
  }
}

DEVICE_TEST(CopyIf, ReportsWhatGoesWrong) {
  constexpr Index n = 50'000;
  fr::Array<Index> in(counting<Index>(n));
  fr::Array<bool> flags(n);
  fr::fill(ctx, flags, true);
  fr::Array<Index> out(n - 1);
  fr::Scalar<Index> count;
  fr::copy_if(ctx, in, out, count, read(flags), IsChosen{});
  EXPECT_TRUE(contains(message_of<fr::KernelError>([&] { ctx.synchronize(); }), "do not fit"));
  EXPECT_TRUE(contains(
      message_of<fr::KernelError>([&] { fr::copy_if(ctx, in, out, read(flags), IsChosen{9000}); }),
      "index 9000: no opinion"));
  EXPECT_THROW(fr::copy_if(ctx, in, in, read(flags), IsChosen{}), fr::UsageError);
  EXPECT_EQ(fr::copy_if(ctx, in, out, read(flags), IsChosen{}), n);
}

struct Deposit {
  FERRULE_INLINE void operator()(Index i, Span<const double> terms, const fr::Adder& cells) const {
    cells.add(i % cells.size(), terms[i]);
  }
};

struct ReadSums {
  FERRULE_INLINE void operator()(Index i, const fr::Sums& sums, Span<double> out) const {
    out[i] = sums[i];
  }
};

void deposit(fr::Context& ctx, fr::Accumulator& cells, const std::vector<double>& terms) {
  fr::for_each(ctx, std::ssize(terms), read(fr::Array<double>(terms)), update(cells), Deposit{});
}

DEVICE_TEST(Accumulator, SumsItsTermsExactlyOnceTheyAreCut) {
  constexpr Index size = 7;
  fr::Accumulator cells(size, 3e4);
  EXPECT_EQ(cells.resolution(), 0x1p-47);
  std::mt19937_64 random(1);
  std::vector<double> terms(100'000);
  std::vector<std::int64_t> units(size);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    terms[i] = std::ldexp(static_cast<double>(static_cast<std::int64_t>(random())), -60);
    units[i % size] += static_cast<std::int64_t>(std::trunc(terms[i] / cells.resolution()));
  }
  std::vector<double> expected(size);
  for (Index k = 0; k < size; ++k) expected[k] = static_cast<double>(units[k]) * cells.resolution();
  for (int round = 0; round < 2; ++round) {
    cells.clear(ctx);
    deposit(ctx, cells, terms);
    fr::Array<double> sums(size);
    fr::for_each(ctx, size, read(cells), write(sums), ReadSums{});
    EXPECT_EQ(sums.to_host(), expected);
    EXPECT_EQ(cells.to_host(), expected);
  }
}

DEVICE_TEST(Accumulator, OverflowIsAnErrorWhateverTheOrder) {
  fr::Accumulator cell(1, 1);
  // The low word wraps a thousand times, and ends as it began.
  deposit(ctx, cell, std::vector<double>(4000, 1));
  EXPECT_TRUE(contains(message_of<fr::Error>([&] { cell.to_host(); }), "cell 0 is beyond"));
  fr::Array<double> sum(1);
  fr::for_each(ctx, 1, read(cell), write(sum), ReadSums{});
  EXPECT_TRUE(contains(message_of<fr::KernelError>([&] { ctx.synchronize(); }), "a sum is beyond"));
  deposit(ctx, cell, std::vector<double>(4001, -1));
  EXPECT_EQ(cell.to_host(), std::vector<double>{-1});

  for (const double term : {1.5, std::nan(""), -HUGE_VAL}) {
    cell.clear(ctx);
    deposit(ctx, cell, {0, term});
    EXPECT_TRUE(
        contains(message_of<fr::KernelError>([&] { ctx.synchronize(); }), "index 1: a term"));
  }
  for (const double range : {0.0, -1.0, std::nan(""), HUGE_VAL})
    EXPECT_THROW(fr::Accumulator(1, range), fr::UsageError);
}

DEVICE_TEST(Atomic, AddsFloatingPointNumbersInAnyOrder) {
  fr::Array<double> wide(3);
  fr::Scalar<float> narrow;
  fr::for_each(
      ctx, 30'000, update(wide), update(narrow),
      FERRULE_LAMBDA(Index i, Span<double> cells, float& total) {
        fr::unordered_atomic_add(cells[i % 3], 0.5);
        fr::unordered_atomic_add(total, 2);
      });
  EXPECT_EQ(wide.to_host(), std::vector<double>(3, 5000));
  EXPECT_EQ(narrow.to_host(), 60'000);
}
