#include <array>
#include <ferrule/ferrule.hpp>
#include <ferrule/runtime/detail/device_scope.hpp>
#include <numeric>
#include <thread>

#include "simple_kernels.hpp"
#include "support.hpp"

namespace {

using support::contains;
using support::message_of;
using support::Words;
using Values = std::vector<std::uint64_t>;

DEVICE_TEST(Array, GrowsWithinItsReserveWithoutMoving) {
  Words x(Values{1, 2, 3});
  x.reserve(ctx, 8);
  EXPECT_EQ(x.capacity(), 8);
  const Words more(Values{4});
  (void)read(more).on(ctx);
  const Index allocations = ctx.device().counters().allocations;
  x.resize(ctx, 2);
  x.resize(ctx, 3);
  x.append(ctx, more);
  x.append(ctx, x);
  EXPECT_EQ(ctx.device().counters().allocations, allocations);
  EXPECT_EQ(x.to_host(), (Values{1, 2, 0, 4, 1, 2, 0, 4}));
  x.append(ctx, x);
  x.resize(ctx, 0);
  x.append(ctx, more);
  EXPECT_EQ(x.to_host(), Values{4});
  EXPECT_EQ(x.capacity(), 16);
  EXPECT_THROW(x.reserve(ctx, -1), fr::UsageError);

  Words unwritten;
  unwritten.reserve(ctx, 4);
  unwritten.resize(ctx, 2);
  fr::Graph graph([&](fr::Context& target) { fr::fill(target, unwritten, 7); });
  graph.replay(ctx);
  unwritten.resize(ctx, 4);
  EXPECT_EQ(unwritten.to_host(), (Values{7, 7, 0, 0}));
  graph.replay(ctx);
  EXPECT_EQ(unwritten.to_host(), Values(4, 7));
}

DEVICE_TEST(Array, GivesOneElementAndCopiesNoOther) {
  Words x(100'000);
  EXPECT_EQ(x.at(5), 0U);
  fr::fill(ctx, x, {70, 90}, 3);
  const Index host_bytes = fr::Context("host").device().counters().bytes_in_use;
  EXPECT_EQ(x.at(70), 3U);
  EXPECT_EQ(x.to_host({88, 92}), (Values{3, 3, 0, 0}));
  EXPECT_EQ(fr::Context("host").device().counters().bytes_in_use, host_bytes);
  EXPECT_THROW(x.at(x.size()), fr::UsageError);
  EXPECT_THROW(x.at(-1), fr::UsageError);
}

template <class T>
void check_fill(fr::Context& ctx) {
  T value{};
  std::iota(value.begin(), value.end(), 1);
  fr::Array<T> x(300);
  fr::fill(ctx, x, value);
  fr::fill(ctx, x, {1, 299}, T{});
  std::vector<T> expected(300);
  expected.front() = expected.back() = value;
  EXPECT_EQ(x.to_host(), expected);
}

DEVICE_TEST(Array, FillsElementsOfAnySize) {
  check_fill<std::array<char, 1>>(ctx);
  check_fill<std::array<short, 3>>(ctx);
  check_fill<std::array<int, 1>>(ctx);
  check_fill<std::array<double, 150>>(ctx);
}

DEVICE_TEST(Array, ResizesAndEndsUnderQueuedWork) {
  Words y(4);
  {
    Words x(Values{1, 2, 3, 4});
    support::accumulate(ctx, x, y);
    x.resize(ctx, 2);
    EXPECT_EQ(x.to_host(), (Values{1, 2}));
    support::accumulate(ctx, y, x);
  }
  support::assign(ctx, y, 0, y);
  y.resize(ctx, 6);
  EXPECT_EQ(y.to_host(), (Values{3, 6, 9, 12, 0, 0}));
  y.resize(ctx, 0);
  EXPECT_EQ(support::total(ctx, y), 0U);
}

DEVICE_TEST(Array, OutlivesItsContextAndReturnsItsMemory) {
  const Index before = ctx.device().counters().bytes_in_use;
  {
    Words x(1000);
    {
      fr::Context brief(ctx.device());
      support::assign(brief, x, 7, x);
    }
    EXPECT_EQ(x.to_host(), Values(1000, 7));
  }
  EXPECT_EQ(ctx.device().counters().bytes_in_use, before);
}

DEVICE_TEST(Array, AnAllocationThatCannotFitIsAnError) {
  Words huge(Index{1} << 44);
  EXPECT_THROW(support::assign(ctx, huge, 0, huge), fr::OutOfMemory);
  EXPECT_THROW(Words{std::numeric_limits<Index>::max()}, fr::OutOfMemory);
  EXPECT_EQ(support::total(ctx, Words(Values{1, 2})), 3U);
}

DEVICE_TEST(Array, AGuardRefusesConflictingUses) {
  Words x(Values{1, 2});
  Words y(2);
  {
    const auto reading = read(x).on_host();
    support::assign(ctx, x, 0, y);
    EXPECT_THROW(support::assign(ctx, y, 0, x), fr::UsageError);
    EXPECT_THROW(x.resize(ctx, 5), fr::UsageError);
    EXPECT_THROW((void)update(x).on(ctx), fr::UsageError);
  }
  {
    const auto writing = update(y).on(ctx);
    EXPECT_THROW((void)y.to_host(), fr::UsageError);
    EXPECT_THROW(support::total(ctx, y), fr::UsageError);
  }
  EXPECT_EQ(y.to_host(), (Values{3, 6}));
}

DEVICE_TEST(Array, WrappedHostMemoryIsNeverStale) {
  Values mine{1, 2, 3};
  Words x = Words::wrap(mine.data(), 3);
  EXPECT_EQ(read(x).on_host()[0], 1U);
  EXPECT_EQ(support::total(ctx, x), 6U);
  mine[0] = 10;
  EXPECT_EQ(support::total(ctx, x), 15U);
  support::assign(ctx, x, 1, x);
  ctx.synchronize();
  EXPECT_EQ(mine, (Values{31, 7, 10}));
  const auto guard = read(x).on_host();
  EXPECT_EQ(guard.data(), mine.data());
}

DEVICE_TEST(Array, WrappedDeviceMemoryIsNeverStale) {
  Words owner(Values{1, 2, 3});
  {
    const auto memory = update(owner).on(ctx);
    Words x = Words::wrap(ctx, memory.data(), 3);
    Words alias = Words::wrap(ctx, memory.data(), 3);
    EXPECT_EQ(x.to_host(), (Values{1, 2, 3}));
    support::assign(ctx, alias, 0, alias);
    EXPECT_EQ(x.to_host(), (Values{3, 6, 9}));
    update(x).on_host()[0] = 0;
    fr::Context elsewhere("sim:1");
    support::assign(elsewhere, x, 1, x);
  }
  EXPECT_EQ(owner.to_host(), (Values{1, 19, 28}));
}

DEVICE_TEST(Array, RefusesToWrapMisalignedMemory) {
  using Vector = fr::Vector<fr::Complex<double>>;
  // `std::complex` may start at any double.
  const auto numbers_at = [](double* parts) {
    return reinterpret_cast<fr::Complex<double>*>(parts);
  };
  alignas(16) double on_host[8] = {};
  EXPECT_TRUE(support::contains(
      support::message_of<fr::UsageError>([&] { Vector::wrap(numbers_at(on_host + 1), 3); }),
      "aligned to 16 bytes"));
  EXPECT_EQ(norm2(ctx, Vector::wrap(numbers_at(on_host + 2), 3)), 0);
  fr::Array<double> on_device(8);
  const auto memory = update(on_device).on(ctx);
  EXPECT_THROW(Vector::wrap(ctx, numbers_at(memory.data() + 1), 3), fr::UsageError);
}

DEVICE_TEST(Graph, ReplaysAndAcquiresLikeOneKernel) {
  Words x(Values{1});
  Words y(1);
  int recordings = 0;
  fr::Graph graph([&](fr::Context& target) {
    ++recordings;
    support::accumulate(target, x, y);
    support::accumulate(target, x, y);
  });
  graph.replay(ctx);
  EXPECT_EQ(y.to_host()[0], 6U);
  write(x).on_host()[0] = 2;
  const Index launches = ctx.device().counters().launches;
  graph.replay(ctx);
  EXPECT_EQ(ctx.device().counters().launches, launches + 1);
  EXPECT_EQ(y.to_host()[0], 162U);
  EXPECT_EQ(recordings, 1);

  std::swap(x, y);
  x.resize(ctx, 2);
  y.resize(ctx, 2);
  graph.replay(ctx);
  EXPECT_EQ(y.to_host(), (Values{50 + 6 * 162, 0}));
  EXPECT_EQ(recordings, 2);
}

DEVICE_TEST(Graph, KeepsItsArraysAlive) {
  auto x = std::make_unique<Words>(Values{4});
  Words y(1);
  fr::Graph graph([&](fr::Context& target) { support::accumulate(target, *x, y); });
  graph.replay(ctx);
  x.reset();
  graph.replay(ctx);
  EXPECT_EQ(y.to_host()[0], 24U);
}

DEVICE_TEST(Graph, RefusesWhatItCannotRecord) {
  Words x(Values{1});
  fr::Context other(ctx.device());
  const std::vector<std::function<void(fr::Context&)>> bodies{
      [&](fr::Context& target) { target.synchronize(); },
      [&](fr::Context& target) { support::total(target, x); },
      [&](fr::Context& target) { (void)x.clone(target); },
      [&](fr::Context&) { (void)x.to_host(); },
      [&](fr::Context&) { const Words fresh(5); },
      [&](fr::Context&) { support::assign(other, x, 0, x); }};
  for (const auto& body : bodies) {
    EXPECT_TRUE(
        contains(message_of<fr::UsageError>([&] { fr::Graph(body).replay(ctx); }), "recording"));
    EXPECT_EQ(support::total(ctx, x), 1U);
  }
}

TEST(Graph, AnInvalidatedRecordingQueuesNothing) {
  fr::Context ctx("sim");
  const Words x(Values{1});
  // One kernel is told at the end of the recording, and a second at its launch.
  for (const int kernels : {1, 2}) {
    Words y(1);
    fr::Graph graph([&](fr::Context& target) {
      for (int k = 0; k < kernels; ++k) support::accumulate(target, x, y);
    });
    fr::detail::invalidate_recording(ctx, 1);
    EXPECT_THROW(graph.replay(ctx), fr::DeviceError);
    fr::detail::invalidate_recording(ctx, 1);
    EXPECT_FALSE(fr::detail::try_replay(ctx, graph));
    EXPECT_EQ(support::total(ctx, y), 0U);
    EXPECT_TRUE(fr::detail::try_replay(ctx, graph));
    EXPECT_EQ(support::total(ctx, y), kernels == 1 ? 1U : 6U);
    fr::sim::fail_launch(ctx, 1);
    EXPECT_THROW(fr::detail::try_replay(ctx, graph), fr::DeviceError);
  }
}

DEVICE_TEST(Event, OrdersAndTimes) {
  Words x(100'000);
  const fr::Event start(ctx);
  support::assign(ctx, x, 1, x);
  const fr::Event end(ctx);
  fr::Context other(ctx.device());
  other.wait_for(end);
  other.synchronize();
  EXPECT_TRUE(end.ready());
  EXPECT_GT(end.seconds_since(start), 0);
}

TEST(Device, AnUnknownOrAbsentNameIsAnError) {
  for (const char* name :
       {"gpu", "", "host:1", "sim:x", "sim:-1", "cuda:999", "hip:999", "omp:999"}) {
    EXPECT_TRUE(
        contains(message_of<fr::DeviceNotFound>([&] { const fr::Context ctx(name); }), name));
  }
  EXPECT_THROW(fr::Context("host", {.threads = -1}), fr::UsageError);
  for (const fr::Device& device : fr::Device::all()) EXPECT_EQ(fr::Device(device.name()), device);
}

ACCELERATOR_TEST(Device, AKernelFromAPlainFileNamesTheRemedy) {
  const std::string message =
      message_of<fr::UsageError>([&] { fr::for_each(ctx, 1, [](Index) {}); });
  EXPECT_TRUE(contains(message, "ferrule_add_kernels"));
  EXPECT_TRUE(contains(message, "array_test.cpp"));
}

TEST(Device, IsCurrentOnOneThreadWhileAScopeLives) {
  {
    const fr::detail::DeviceScope scope(fr::detail::backend_of(fr::Device("sim:1")));
    EXPECT_EQ(fr::detail::current_sim_device(), 1);
    std::thread([] { EXPECT_EQ(fr::detail::current_sim_device(), 0); }).join();
  }
  EXPECT_EQ(fr::detail::current_sim_device(), 0);
}

TEST(Sim, ChecksBounds) {
  fr::Context ctx("sim");
  fr::Array<int> x(6);
  fr::for_each(ctx, 7, read(x), [](Index i, fr::Span<const int> v) { (void)v[i]; });
  EXPECT_TRUE(contains(message_of<fr::KernelError>([&] { ctx.synchronize(); }),
                       "element 6 is outside an array of 6"));
  fr::for_each(ctx, 1, view(read(x), 2, 3), [](Index, fr::View<const int, 2> v) { (void)v(0, 3); });
  EXPECT_THROW(ctx.synchronize(), fr::KernelError);
}

TEST(Sim, PoisonsWhatAKernelPromisedToWrite) {
  fr::Context ctx("sim");
  fr::Array<double> x(std::vector<double>{1, 2});
  fr::for_each(ctx, 1, write(x), [](Index i, fr::Span<double> v) { v[i] = 5; });
  EXPECT_TRUE(std::isnan(x.to_host()[1]));
}

TEST(Sim, RunsWorkAsLateAsItMay) {
  fr::Context ctx("sim");
  fr::Array<int> x(1);
  static int runs = 0;  // which a kernel need not capture
  runs = 0;
  fr::for_each(ctx, 1, write(x), [](Index, fr::Span<int> v) { v[0] = ++runs; });
  fr::for_each(ctx, 1, [](Index) { ++runs; });
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(x.to_host()[0], 1);
  EXPECT_EQ(runs, 1);
  ctx.synchronize();
  EXPECT_EQ(runs, 2);
}

TEST(Host, WorksInTheChildOfAFork) {
  EXPECT_EQ(support::run("whole_process", {"fork", "host"}).output, "2000000 zeros\n");
}

TEST(Host, AnyExceptionInAKernelIsAKernelError) {
  fr::Context ctx("host", {.threads = 4});
  fr::for_each(ctx, 1000, [](Index i) { std::vector<int>(600).at(i) = 1; });
  EXPECT_TRUE(contains(message_of<fr::KernelError>([&] { ctx.synchronize(); }), "index 600"));
}

}  // namespace
