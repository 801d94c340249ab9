#include <ferrule/parallel.hpp>
#include <numeric>

#include "support.hpp"

using fr::Span;
using fr::Team;
using support::contains;
using support::message_of;
using support::Mix;
using support::same_bits;

DEVICE_TEST(Team, SumsItsScratch) {
  constexpr Index elements = 300;
  const int p = 5;
  const auto values = support::random_values(elements * p * p * p, 1);
  const fr::Array<double> all(values);
  fr::Array<double> energies(elements);
  fr::for_each_team(
      ctx, {elements, fr::scratch<double>(Index{p} * p * p)}, fr::read(all), fr::write(energies),
      FERRULE_LAMBDA(fr::Team team, fr::Span<const double> u, fr::Span<double> v) {
        constexpr Index points = Index{p} * p * p;
        const fr::Span<double> local = team.scratch<double>(points);
        team.for_each(points, [&](fr::Index k) { local[k] = u[team.index() * points + k]; });
        const double energy = team.sum(points, [&](fr::Index k) { return local[k] * local[k]; });
        team.once([&] { v[team.index()] = energy; });
      });
  std::vector<double> expected(elements);
  for (Index e = 0; e < elements; ++e)
    expected[e] = support::tree(e * 125, 125, [&](Index k) { return values[k] * values[k]; });
  EXPECT_TRUE(same_bits(energies.to_host(), expected));
}

// Team t works on sizes[t] items, and writes a reduction, a total and two scans.
struct ReduceAndScan {
  static constexpr Index most = 1100;

  FERRULE_INLINE void operator()(Team team, Span<const Index> sizes,
                                 fr::View<std::uint64_t[2 * most + 2], 1> results) const {
    const fr::Reduction<std::uint64_t, Mix> mix{5, {}};
    const Index n = sizes[team.index()];
    const Span<std::uint64_t> own = results[team.index()].span();
    const Span<char> odd = team.scratch<char>(3);
    const Span<std::uint64_t> values = team.scratch<std::uint64_t>(n);
    const std::uint64_t reduced = team.reduce(n, mix, [](Index k) { return k; });
    team.for_each(n, [&](Index k) { values[k] = own[2 + most + k] = k; });
    team.for_each(odd.size(), [&](Index k) { odd[k] = 1; });
    team.scan(values, mix);
    const std::uint64_t total = team.exclusive_scan(own.subspan(2 + most, n), mix);
    team.for_each(n, [&](Index k) { own[2 + k] = values[k]; });
    team.once([&] {
      own[0] = reduced;
      own[1] = total;
    });
  }
};

DEVICE_TEST(Team, ReducesAndScansInTheOneOrderAtAnyWidth) {
  constexpr Index most = ReduceAndScan::most;
  std::vector<Index> sizes = support::sizes_around_blocks(1024);
  sizes.insert(sizes.end(), {6, 96, 97, 161, 200, 385, 700, 769, most});
  const auto number = [](Index k) { return static_cast<std::uint64_t>(k); };
  std::vector<std::uint64_t> expected;
  for (const Index n : sizes) {
    std::vector<std::uint64_t> own(2 * most + 2);
    own[0] = n > 0 ? support::tree(0, n, number, Mix{}) : 5;
    own[1] = 5;
    for (Index k = 0; k < n; ++k) {
      own[2 + most + k] = own[1];
      own[2 + k] = own[1] = support::prefix(k + 1, number, Mix{});
    }
    expected.insert(expected.end(), own.begin(), own.end());
  }
  const fr::Teams teams(std::ssize(sizes), fr::scratch<char>(3) + fr::scratch<std::uint64_t>(most));
  for (const Index width : {1, 64, 128, 1000}) {
    fr::Array<std::uint64_t> results(std::ssize(expected));
    fr::for_each_team(ctx, teams.width(width), read(fr::Array<Index>(sizes)),
                      fr::view<2 * most + 2>(update(results), sizes.size()), ReduceAndScan{});
    EXPECT_EQ(results.to_host(), expected) << width;
  }
}

struct NestedLoops {
  FERRULE_INLINE void operator()(Team team, fr::View<Index, 4> cells,
                                 fr::View<Index, 3> sums) const {
    const Index t = team.index();
    team.for_each(3, 7, 11, [&](Index k, Index j, Index i) {
      cells(t, k, j, i) = ((t * 3 + k) * 7 + j) * 11 + i + team.count();
    });
    team.for_each(0, 5, [&](Index /*j*/, Index /*i*/) { FERRULE_THROW("an empty loop ran"); });
    team.for_each(3, 7, [&](Index k, Index j) {
      team.for_each(11, [&](Index i) { cells(t, k, j, i) -= team.count(); });
      sums(t, k, j) = team.sum(11, [&](Index i) { return cells(t, k, j, i); });
    });
  }
};

DEVICE_TEST(Team, NestsLoopsInAGraph) {
  // So many that a GPU's block runs several.
  const Index count = ctx.device().kind() == fr::DeviceKind::sim ? 50 : 20'001;
  fr::Array<Index> cells(count * 3 * 7 * 11);
  fr::Array<Index> sums(count * 3 * 7);
  fr::Graph graph([&](fr::Context& target) {
    fr::for_each_team(target, 0, fr::view(write(cells), count, 3, 7, 11),
                      fr::view(write(sums), count, 3, 7), NestedLoops{});
    fr::for_each_team(target, count, fr::view(write(cells), count, 3, 7, 11),
                      fr::view(write(sums), count, 3, 7), NestedLoops{});
  });
  graph.replay(ctx);
  std::vector<Index> expected(sums.size());
  for (Index line = 0; line < sums.size(); ++line) expected[line] = 121 * line + 55;
  EXPECT_EQ(sums.to_host(), expected);
}

struct UseScratch {
  Index taken;
  Index culprit = -1;

  FERRULE_INLINE void operator()(Team team, Span<Index> out) const {
    const Span<Index> local = team.scratch<Index>(taken);
    team.for_each(taken, [&](Index k) {
      if (culprit >= 0 && team.index() >= culprit && k == 37) FERRULE_THROW("a member gave up");
      local[k] = k;
    });
    const Index total = team.sum(taken, [&](Index k) { return local[taken - 1 - k]; });
    team.once([&] { out[team.index()] = total; });
  }
};

DEVICE_TEST(Team, AFailureEndsItsTeamAndNamesIt) {
  fr::Array<Index> out(500);
  const auto run = [&](Index asked, UseScratch kernel) {
    fr::for_each_team(ctx, {out.size(), fr::scratch<Index>(asked), "tiles"}, write(out), kernel);
    ctx.synchronize();
  };
  EXPECT_TRUE(contains(message_of<fr::KernelError>([&] { run(100, {100, 321}); }),
                       "index 321: a member gave up"));
  EXPECT_TRUE(contains(message_of<fr::KernelError>([&] { run(100, {101}); }),
                       "index 0: a team takes more scratch"));
  EXPECT_THROW(run(-1, {0}), fr::UsageError);
  out = fr::Array<Index>(3);
  // More than an NVIDIA kernel gets without asking.
  run(7000, {7000});
  EXPECT_EQ(out.to_host(), std::vector<Index>(3, Index{7000} * 6999 / 2));
  if (ctx.device().kind() == fr::DeviceKind::cuda || ctx.device().kind() == fr::DeviceKind::hip) {
    const std::string refusal = message_of<fr::UsageError>([&] { run(1 << 20, {1}); });
    ASSERT_TRUE(contains(refusal, "can give"));
    const Index most = std::stoll(refusal.substr(refusal.rfind(' '))) / 16 * 2;
    run(most, {most});
    EXPECT_EQ(out.to_host(), std::vector<Index>(3, most * (most - 1) / 2)) << most;
  }
}

DEVICE_TEST(Segments, EachHasTheBitsOfItsOwnReduction) {
  for (const std::vector<int>& offsets :
       {std::vector{0}, {0, 0, 1, 4, 4, 37, 101, 130}, {3, 5000, 5001, 14'000}}) {
    const Index n = offsets.back();
    const auto values = support::random_values(n, 2);
    std::vector<double> expected;
    for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
      const Index count = offsets[s + 1] - offsets[s];
      expected.push_back(
          count == 0 ? 0 : support::tree(offsets[s], count, [&](Index i) { return values[i]; }));
    }
    fr::Array<double> sums(std::ssize(expected));
    const fr::Array<double> x(values);
    const auto element = FERRULE_LAMBDA(Index i, Span<const double> terms) { return terms[i]; };
    fr::sum_segments(ctx, n, fr::Array<int>(offsets), sums, read(x), element);
    EXPECT_TRUE(same_bits(sums.to_host(), expected));
    if (n == 0) continue;
    fr::sum_segments(ctx, n - 1, fr::Array<int>(offsets), sums, read(x), element);
    EXPECT_TRUE(contains(message_of<fr::KernelError>([&] { ctx.synchronize(); }), "outside"));
    EXPECT_THROW(fr::sum_segments(ctx, n, fr::Array<int>(1), sums, read(x), element),
                 fr::UsageError);
  }
}
