#include <ferrule/mpi.hpp>
#include <numeric>
#include <random>

#include "ranks.hpp"

namespace {

using fr::Span;
using support::contains;
using support::distribute;
using support::message_of;
using support::Mix;
using support::same_bits;
using support::splits;
using support::world;
using Vector = fr::Vector<double>;

struct Element {
  FERRULE_INLINE double operator()(Index i, Span<const double> x) const { return x[i]; }
};

struct GlobalIndex {
  Index first;
  FERRULE_INLINE std::uint64_t operator()(Index i) const { return first + i; }
};

struct FailAt {
  Index first;
  Index culprit;

  FERRULE_INLINE void operator()(Index i, Span<double> x) const {
    if (first + i == culprit) FERRULE_THROW("on purpose");
    x[i] = 1;
  }
};

DEVICE_TEST(Ranks, ReductionsFollowTheOneTree) {
  for (const Index n : {0, 1, 2, 3, 7, 64, 1000, 4097, 70'001}) {
    const auto x = support::random_values(n, 1);
    const auto y = support::random_values(n, 2);
    const auto w = support::random_values(n, 3);
    const double weighted =
        n == 0 ? 0 : support::tree(0, n, [&](Index i) { return y[i] * w[i] * x[i]; });
    const std::uint64_t mixed = n == 0 ? 5 : support::tree(0, n, GlobalIndex{0}, Mix{});
    for (const fr::Layout& layout : splits(n)) {
      SCOPED_TRACE(testing::Message() << n << " from " << layout.first());
      const fr::Diagonal<double> d(distribute(layout, w));
      const Vector own_x = distribute(layout, x);
      EXPECT_TRUE(same_bits(adot(ctx, d, own_x, distribute(layout, y)), weighted));
      fr::Scalar<double> on_device;
      adot(ctx, d, own_x, distribute(layout, y), on_device);
      EXPECT_TRUE(same_bits(on_device.to_host(), weighted));
      EXPECT_TRUE(same_bits(norm2(ctx, own_x), norm2(ctx, Vector(x))));
      EXPECT_EQ(
          reduce(ctx, layout, fr::Reduction{std::uint64_t{5}, Mix{}}, GlobalIndex{layout.first()}),
          mixed);
      EXPECT_EQ(argmax(ctx, layout, read(own_x), Element{}).index,
                n == 0 ? -1 : std::ranges::max_element(x) - x.begin());
    }
  }
}

DEVICE_TEST(Ranks, ALayoutSumsTheVectorAndACountThisRanksPart) {
  Vector x(fr::Layout::from_local_size(world(), 7));
  fill(ctx, x, 1);
  EXPECT_EQ(sum(ctx, x.layout(), read(x), Element{}), 7 * world().size());
  EXPECT_EQ(sum(ctx, x.size(), read(x), Element{}), 7);
}

ACCELERATOR_TEST(Ranks, ALongReductionFollowsTheOneTree) {
  constexpr Index n = 100'000'007;
  const std::uint64_t mixed = support::tree(0, n, GlobalIndex{0}, Mix{});
  for (const fr::Layout& layout : splits(n)) {
    EXPECT_EQ(
        reduce(ctx, layout, fr::Reduction{std::uint64_t{0}, Mix{}}, GlobalIndex{layout.first()}),
        mixed);
  }
}

template <class T>
void check_halo(fr::Context& ctx, const fr::Layout& layout, const std::vector<Index>& indices) {
  const auto element = [](Index index, int step) {
    T value{};
    std::memset(static_cast<void*>(&value), static_cast<int>(index * 7 + step), sizeof value);
    return value;
  };
  fr::Halo<T> halo(layout, indices);
  for (int step = 0; step < 2; ++step) {
    std::vector<T> own(layout.local_size());
    for (Index i = 0; i < layout.local_size(); ++i) own[i] = element(layout.first() + i, step);
    halo.start(ctx, fr::Array<T>(own));
    EXPECT_THROW((void)read(halo), fr::UsageError);
    halo.finish(ctx);
    const auto ghosts = read(halo).on_host();
    EXPECT_EQ(ghosts.size(), std::ssize(indices));
    for (Index k = 0; k < ghosts.size(); ++k)
      EXPECT_TRUE(same_bits(ghosts[k], element(indices[k], step)));
  }
}

DEVICE_TEST(Ranks, AHaloFetchesAnyIndicesOfAnyType) {
  std::mt19937 random(world().rank());
  for (const fr::Layout& layout : splits(50)) {
    std::vector<Index> indices(static_cast<std::size_t>(world().rank()) * 9 % 20 + 3);
    for (Index& index : indices) index = static_cast<Index>(random() % 50);
    check_halo<double>(ctx, layout, indices);
    check_halo<std::uint8_t>(ctx, layout, indices);
    check_halo<std::array<float, 3>>(ctx, layout, indices);
    check_halo<double>(ctx, layout, {});
  }
  // Long enough that MPI waits for the receiver.
  std::vector<Index> all(100'000);
  std::iota(all.begin(), all.end(), 0);
  check_halo<double>(ctx, fr::Layout::even(world(), std::ssize(all)), all);
}

DEVICE_TEST(Ranks, AFailedKernelReachesEveryRank) {
  const auto layout = fr::Layout::even(world(), 1000);
  for (const bool waits_alone : {false, true}) {
    Vector x(layout);
    const std::string message = message_of<fr::KernelError>([&] {
      for_each(ctx, layout, write(x), FailAt{layout.first(), 999});
      if (waits_alone) ctx.synchronize();
      norm2(ctx, x);
    });
    EXPECT_TRUE(contains(message, "on purpose"));
    if (layout.owner(999) != world().rank()) {
      EXPECT_TRUE(contains(message, "on rank " + std::to_string(layout.owner(999))));
    }
    fill(ctx, x, 2);
    EXPECT_EQ(norm1(ctx, x), 2000);
  }
}

TEST(Ranks, NoRoomForAVectorOnOneRankReachesAll) {
  fr::Context ctx("sim");
  const auto layout = fr::Layout::even(world(), 100);
  Vector x(layout);
  fill(ctx, x, 1);
  const std::vector<std::function<Vector()>> makers{[&] { return x.clone(ctx); },
                                                    [&] { return Vector(layout); }};
  for (const auto& make : makers) {
    fr::sim::fail_allocation(ctx, world().rank() == 0 ? 1 : 0);
    EXPECT_THROW(norm1(ctx, make()), fr::OutOfMemory);
    EXPECT_EQ(norm1(ctx, x), 100);
  }
}

TEST(Ranks, TogetherSharesAnyException) {
  const auto on_last_rank = [](const std::function<void()>& action) {
    return [action] {
      world().together([&] {
        if (world().rank() == world().size() - 1) action();
      });
    };
  };
  EXPECT_TRUE(contains(
      message_of<fr::FileError>(on_last_rank([] { fr::read_matrix<double>("absent.mtx"); })),
      "absent.mtx"));
  EXPECT_TRUE(contains(
      message_of<std::runtime_error>(on_last_rank([] { throw std::runtime_error("mine"); })),
      "mine"));
  EXPECT_THROW(world().make_context(world().rank() == 0 ? "abacus" : "host"), fr::DeviceNotFound);
  EXPECT_THROW(fr::Layout::from_local_size(world(), world().rank() - 1), fr::UsageError);
  EXPECT_THROW(fr::Halo<int>(fr::Layout::even(world(), 9), {Index{9} - world().rank()}),
               fr::UsageError);
}

TEST(Ranks, MismatchedLayoutsAreRefused) {
  if (world().size() == 1) GTEST_SKIP() << "it needs several ranks";
  fr::Context ctx("host");
  const Vector even(fr::Layout::even(world(), 100));
  const Vector lopsided(fr::Layout::from_local_size(world(), world().rank() == 0 ? 100 : 0));
  EXPECT_TRUE(
      contains(message_of<fr::UsageError>([&] { dot(ctx, even, lopsided); }), "split differently"));
  EXPECT_TRUE(contains(message_of<fr::UsageError>([&] { dot(ctx, even, Vector(100)); }),
                       "different ranks"));
  EXPECT_EQ(dot(ctx, even, Vector(fr::Layout::even(world(), 100))), 0);
}

TEST(Ranks, ARankThatEndsEarlyIsNotWaitedFor) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const Vector x(fr::Layout::even(fr::mpi::communicator(comm), 10));
  fr::Context ctx("host");
  if (world().rank() > 0) {
    EXPECT_TRUE(
        contains(message_of<fr::Error>([&] { norm2(ctx, x); }), "ended without making this call"));
  }
  MPI_Comm_free(&comm);
  if (world().size() > 1) {
    EXPECT_THROW(norm2(ctx, x), fr::UsageError);
  }
}

TEST(Ranks, GroupsWorkApartAndTakeTurnsAtDevices) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world().rank() % 2, 0, &half);
  const fr::Communicator group = fr::mpi::communicator(half);
  fr::Context ctx = group.make_context("sim");
  EXPECT_EQ(ctx.device().ordinal(), world().rank() % 2);
  EXPECT_EQ(group.make_context("sim:0").device().ordinal(), 0);
  Vector x(fr::Layout::from_local_size(group, 3));
  fill(ctx, x, 1);
  EXPECT_EQ(norm1(ctx, x), 3 * group.size());
  MPI_Comm_free(&half);
}

}  // namespace
