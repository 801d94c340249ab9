// What `sim` must catch, and what it must let pass.

#include <atomic>
#include <ferrule/parallel.hpp>

#include "support.hpp"

namespace {

using fr::Span;
using fr::Team;
using support::contains;

// The message of the launch's failure, or nothing.
std::string verdict(const std::function<void(fr::Context&, fr::Array<int>&)>& launch) {
  fr::Context ctx("sim");
  fr::Array<int> x(64);
  try {
    launch(ctx, x);
    ctx.synchronize();
  } catch (const fr::KernelError& error) {
    return error.message();
  }
  return "";
}

template <class Kernel>
std::string on_items(const Kernel& kernel) {
  return verdict([&](auto& ctx, auto& x) { fr::for_each(ctx, 32, update(x), kernel); });
}

template <class Kernel>
std::string on_teams(const Kernel& kernel) {
  return verdict([&](auto& ctx, auto& x) {
    fr::for_each_team(ctx, {2, fr::scratch<int>(8)}, update(x), kernel);
  });
}

TEST(SimChecks, BoundsErrorsNameTheLaunchAndTheIndices) {
  EXPECT_EQ(verdict([](auto& ctx, auto& x) {
              fr::for_each(ctx, {fr::Box({1, 4}, {2, 16}), "advect"}, fr::view(read(x), 4, 16),
                           [](Index j, Index i, fr::View<const int, 2> u) { (void)u(j, i + 1); });
            }),
            "element (1, 16) is outside a view of 4 x 16, in 'advect' at (1, 15)");
  EXPECT_EQ(on_items([](Index i, Span<int> x) { (void)x.subspan(8, 4)[i]; }),
            "element 4 is outside an array of 4");
  EXPECT_EQ(on_items([](Index i, Span<int> x) { (void)x.subspan(i, 40); }),
            "the part [25, 65) is outside an extent of 64");
  EXPECT_EQ(on_items([](Index i, Span<int> x) {
              (void)fr::View<int[8][8]>(x).slice(fr::Interval(2, 5), 1)[i];
            }),
            "element (3) is outside a view of 3");
  EXPECT_EQ(on_teams([](Team team, Span<int>) { (void)team.scratch<int>(4)[4]; }),
            "element 4 is outside an array of 4");
}

TEST(SimChecks, CatchesRacesBetweenItems) {
#if !defined(__x86_64__)
  GTEST_SKIP() << "only x86-64 can prove a race";
#endif
  EXPECT_TRUE(contains(on_items([](Index i, Span<int> x) { x[i % 4] += 1; }),
                       "race on element 0 of array 1"));
  EXPECT_TRUE(contains(on_items([](Index i, Span<int> x) { x[i + 1] = x[i] + 1; }),
                       "items 0 and 1 race on element 1"));
  EXPECT_TRUE(contains(on_items([](Index i, Span<int> x) { x[9] = static_cast<int>(i); }),
                       "race on element 9"));
  EXPECT_TRUE(contains(verdict([](auto& ctx, auto& x) {
                         fr::Scalar<double> total;
                         fr::for_each(ctx, 9, read(x), update(total),
                                      [](Index, Span<const int>, double& sum) { sum += 1; });
                       }),
                       "race on the scalar that is array 2"));
  EXPECT_TRUE(contains(verdict([](auto& ctx, auto& x) {
                         fr::for_each(ctx, {fr::Box(2, 8), "rows"}, update(x),
                                      [](Index, Index i, Span<int> column) { column[i] += 2; });
                       }),
                       "items (0, 0) and (1, 0) race on element 0"));
}

TEST(SimChecks, CatchesRacesInTeams) {
#if !defined(__x86_64__)
  GTEST_SKIP() << "only x86-64 can prove a race";
#endif
  EXPECT_TRUE(contains(on_teams([](Team team, Span<int>) {
                         const Span<int> local = team.scratch<int>(8);
                         team.for_each(8, [&](Index k) { local[k] = local[7 - k] + 2; });
                       }),
                       "items 0 and 7 of a team's loop race on byte 0 of its scratch"));
  EXPECT_TRUE(
      contains(on_teams([](Team team, Span<int> x) { x[team.index()] += 1; }), "use team.once"));
  EXPECT_TRUE(contains(on_teams([](Team team, Span<int> x) { fr::atomic_add(x[team.index()], 1); }),
                       "use team.once"));
  EXPECT_TRUE(contains(on_teams([](Team team, Span<int> x) { team.once([&] { x[0] += 1; }); }),
                       "teams 0 and 1 race on element 0"));
}

TEST(SimChecks, CatchesALoopThatChangesItsTeamsVariable) {
  if (std::getenv("ASAN_OPTIONS") != nullptr) GTEST_SKIP() << "variables are not on the stack";
  EXPECT_TRUE(contains(on_teams([](Team team, Span<int> x) {
                         int total = 0;
                         team.for_each(8, [&](Index k) { total += static_cast<int>(k); });
                         team.once([&] { x[team.index()] = total; });
                       }),
                       "changes a variable from outside it"));
}

TEST(SimChecks, CatchesACapturedHostPointer) {
  const std::vector<int> table(32, 1);
  const int* on_heap = table.data();
  const int on_stack = table[0];
  EXPECT_TRUE(
      contains(on_items([=](Index i, Span<int> x) { x[i] = on_heap[i]; }), "host's memory"));
  EXPECT_TRUE(contains(on_items([&](Index i, Span<int> x) { x[i] = on_stack; }), "host's memory"));
}

struct Pair {
  int first;
  int second;
};

TEST(SimChecks, PassesCorrectKernels) {
  EXPECT_EQ(on_items([](Index i, Span<int> x) { fr::atomic_add(x[i % 4], 1); }), "");
  EXPECT_EQ(on_items([](Index i, Span<int> x) { std::atomic_ref(x[i % 4]) += 1; }), "");
  EXPECT_EQ(on_items([](Index i, Span<int> x) { fr::atomic_max(x[0], static_cast<int>(i)); }), "");
  EXPECT_EQ(on_items([](Index, Span<int> x) { x[0] = 1; }), "");
  EXPECT_EQ(on_items([](Index i, Span<int> x) { x[i] = x[63] + 1; }), "");
  EXPECT_EQ(on_items([](Index i, Span<int> x) { (&x[0])[i] = 1; }), "");
  EXPECT_EQ(verdict([](auto& ctx, auto&) {
              fr::Array<Pair> pairs(2);
              fr::for_each(ctx, 2, update(pairs),
                           [](Index i, Span<Pair> p) { p[i].first = p[1 - i].second + 1; });
            }),
            "");
  EXPECT_EQ(on_teams([](Team team, Span<int> x) {
              const Span<int> local = team.scratch<int>(8);
              team.for_each(8, [&](Index k) { local[k] = static_cast<int>(k); });
              const int pivot = local[3];
              team.for_each(8, [&](Index k) { local[k] -= pivot; });
              team.for_each(8, [&](Index k) { fr::atomic_add(local[k % 2], 1); });
              x[team.index()] = local[1];
            }),
            "");
}

TEST(SimChecks, PassesPointersThatAGpuCouldUse) {
  std::vector<int> table(32, 1);
  int* address = table.data();
  EXPECT_EQ(on_items([=](Index i, Span<int> x) { x[i] = address != nullptr ? 1 : 0; }), "");
  EXPECT_EQ(on_items([table](Index i, Span<int> x) { x[i] = table[i]; }), "");
  EXPECT_EQ(verdict([](auto& ctx, auto& x) {
              const auto guard = update(x).on(ctx);
              fr::for_each(ctx, 64, [raw = guard.data()](Index i) { raw[i] = 1; });
            }),
            "");
}

}  // namespace
