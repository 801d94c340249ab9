// What the other ranks see when one fails, ends or makes another call.

#include <ferrule/mpi.hpp>
#include <thread>

#include "ranks.hpp"

namespace {

using support::contains;
using support::message_of;
using support::world;
using Vector = fr::Vector<double>;

bool is_last_rank() { return world().rank() == world().size() - 1; }

struct FailIf {
  bool fails;
  FERRULE_INLINE void operator()(Index /*i*/) const {
    if (fails) FERRULE_THROW("on purpose");
  }
};

struct Constant {
  double value;
  FERRULE_INLINE double operator()(Index /*i*/) const { return value; }
};

// Ranks that are a call apart would mix two of these.
void expect_in_step(fr::Context& ctx, const fr::Layout& layout) {
  for (const double value : {1.0, 2.0, 3.0}) {
    EXPECT_EQ(sum(ctx, layout, Constant{value}), value * static_cast<double>(layout.global_size()));
  }
}

DEVICE_TEST(Failures, ALocalErrorStaysLocal) {
  const auto layout = fr::Layout::even(world(), 60);
  expect_in_step(ctx, layout);
  for_each(ctx, layout, FailIf{false});
  if (is_last_rank()) {
    for_each(ctx, 1, FailIf{true});
    EXPECT_THROW(ctx.synchronize(), fr::KernelError);
  }
  expect_in_step(ctx, layout);
}

DEVICE_TEST(Failures, ALocalErrorThatSpoilsACollectiveLaunchReachesEveryRank) {
  const auto layout = fr::Layout::even(world(), 60);
  const auto launch = [&](fr::Context& target) { for_each(target, layout, FailIf{false}); };
  fr::Graph graph(launch);
  graph.replay(ctx);
  for (const bool replays : {false, true}) {
    const std::string message = message_of<fr::KernelError>([&] {
      for_each(ctx, 1, FailIf{is_last_rank()});
      replays ? graph.replay(ctx) : launch(ctx);
      ctx.synchronize();
      sum(ctx, layout, Constant{1});
    });
    EXPECT_TRUE(contains(message, "on purpose"));
    expect_in_step(ctx, layout);
  }
}

DEVICE_TEST(Failures, OnlyACallThatCommunicatesWaitsForOtherRanks) {
  const auto layout = fr::Layout::even(world(), 60);
  Vector x(layout);
  // The last rank fails three times before it next sends anything of Ferrule's.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::string message = message_of<fr::KernelError>([&] {
      for_each(ctx, layout, FailIf{is_last_rank()});
      ctx.synchronize();
      sum(ctx, layout, Constant{1});
    });
    EXPECT_TRUE(contains(message, "on purpose"));
    if (is_last_rank()) fill(ctx, x, 1);
    int ranks = 1;
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(ranks, world().size());
    if (!is_last_rank()) fill(ctx, x, 1);
  }
  EXPECT_EQ(norm1(ctx, x), 60);
  expect_in_step(ctx, layout);
}

// Another communicator with all ranks.
class Duplicate {
 public:
  Duplicate() { MPI_Comm_dup(MPI_COMM_WORLD, &comm_); }
  Duplicate(const Duplicate&) = delete;
  Duplicate& operator=(const Duplicate&) = delete;
  ~Duplicate() { MPI_Comm_free(&comm_); }

  fr::Layout layout() const { return fr::Layout::even(fr::mpi::communicator(comm_), 60); }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

DEVICE_TEST(Failures, AnErrorReachesEveryCommunicatorThatWaitsForIt) {
  const Duplicate duplicate;
  const fr::Layout layouts[] = {fr::Layout::even(world(), 60), duplicate.layout()};
  for (const bool launches_on_both : {true, false}) {
    for (const fr::Layout& awaited : layouts) {
      const std::string message = message_of<fr::KernelError>([&] {
        for_each(ctx, layouts[0], FailIf{is_last_rank()});
        if (launches_on_both) for_each(ctx, layouts[1], FailIf{false});
        ctx.synchronize();
        sum(ctx, awaited, Constant{1});
      });
      EXPECT_TRUE(contains(message, "on purpose"));
      for (const fr::Layout& layout : layouts) expect_in_step(ctx, layout);
    }
  }
}

TEST(Failures, ARankThatFreesOneCommunicatorIsNotWaitedForInAnother) {
  fr::Context ctx("host");
  const auto layout = fr::Layout::even(world(), 60);
  {
    const Duplicate duplicate;
    expect_in_step(ctx, duplicate.layout());
    if (!is_last_rank()) {
      EXPECT_TRUE(contains(message_of<fr::Error>([&] { sum(ctx, layout, Constant{1}); }),
                           "ended without making this call"));
    }
  }
  expect_in_step(ctx, layout);
}

TEST(Failures, CallsThatDoNotMatchThrow) {
  if (world().size() == 1) GTEST_SKIP() << "it needs several ranks";
  fr::Context ctx("host");
  const auto layout = fr::Layout::even(world(), 60);
  const Vector x(layout);
  const Index next = (layout.first() + layout.local_size()) % 60;
  fr::Halo<double> one(layout, {next});
  fr::Halo<double> other(layout, {(next + 1) % 60});
  const auto exchange = [&](fr::Halo<double>& halo) {
    halo.start(ctx, x);
    halo.finish(ctx);
  };
  using Call = std::function<void()>;
  const Call add = [&] { sum(ctx, layout, Constant{1}); };
  const std::vector<std::pair<Call, Call>> pairs{
      {add, [&] { max(ctx, layout, Constant{1}); }},
      {add, [&] { sum(ctx, fr::Layout::even(world(), 61), Constant{1}); }},
      {add, [&] { world().together([] {}); }},
      {add, [&] { exchange(one); }},
      {[&] { norm1(ctx, x); }, [&] { dot(ctx, x, x); }},
      {[&] { exchange(one); }, [&] { exchange(other); }},
      {[&] { exchange(one); }, [] {}}};
  for (const auto& pair : pairs) {
    const std::string message = message_of<fr::UsageError>([&] {
      is_last_rank() ? pair.second() : pair.first();
      norm2(ctx, x);
    });
    EXPECT_TRUE(contains(message, "not in the same collective call"));
    expect_in_step(ctx, layout);
  }
}

struct One {
  FERRULE_INLINE double operator()(Index /*i*/) const { return 1; }
};

TEST(Failures, ASlowRankAndOneOnAnotherBranchAreNoMismatch) {
  fr::Context ctx("host");
  const auto layout = fr::Layout::even(world(), 60);
  if (is_last_rank()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    EXPECT_EQ(sum(ctx, layout, One{}), 60);
  } else {
    EXPECT_EQ(sum(ctx, layout, Constant{1}), 60);
  }
  expect_in_step(ctx, layout);
}

}  // namespace
