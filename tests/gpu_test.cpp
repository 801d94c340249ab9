// Ferrule beside hand-written CUDA or HIP.

#include <ferrule/gpu.hpp>
#include <ferrule/parallel.hpp>
#include <thread>

#include "simple_kernels.hpp"
#include "support.hpp"

namespace gpu = fr::gpu;
using support::contains;
using support::message_of;
using support::Words;
using Values = std::vector<std::uint64_t>;

FERRULE_CONSTANT std::uint64_t increment = 1;

// Slow, so that a missing wait shows.
FERRULE_KERNEL void slow_increment(gpu::KernelScope scope, std::uint64_t* values, Index first_bad) {
  if (!gpu::enter_kernel(scope)) return;
  FERRULE_SHARED std::uint64_t staged[512];
  const Index i = fr::thread_index();
  if (i >= first_bad) FERRULE_THROW("past the end");
  for (const long long start = clock64(); clock64() - start < 2'000'000;) {
  }
  staged[i % 512] = values[i];
  values[i] = staged[i % 512] + increment;
}

void launch_increment(fr::Context& ctx, std::uint64_t* values, Index first_bad = 1024) {
  slow_increment<<<2, dim3(32, 16), 0, gpu::stream(ctx)>>>(gpu::kernel_scope(ctx), values,
                                                           first_bad);
  FERRULE_CHECK_LAUNCH(ctx);
}

ACCELERATOR_TEST(Gpu, GuardsOrderHandWrittenKernels) {
  Words x(1024);
  fr::Context other(ctx.device());
  support::assign(other, x, 5, x);
  {
    const auto values = fr::update(x).on(ctx);
    launch_increment(ctx, values.data());
  }
  EXPECT_EQ(support::total(other, x), 6U * 1024);
}

ACCELERATOR_TEST(Gpu, AdoptsTheUsersStreamAndCollectsItsErrors) {
  gpu::Stream own = nullptr;
  FERRULE_CHECK(gpu::stream_create(&own, gpu::stream_non_blocking));
  Words x(1024);
  for (const gpu::Stream stream : {gpu::default_stream, own}) {
    fr::Context adopted = gpu::adopt(stream);
    EXPECT_EQ(gpu::stream(adopted), stream);
    {
      const auto values = fr::update(x).on(adopted);
      launch_increment(adopted, values.data(), 700);
    }
    FERRULE_CHECK(gpu::stream_synchronize(stream));
    EXPECT_TRUE(contains(message_of<fr::KernelError>([&] { adopted.throw_if_failed(); }),
                         "index 700: past the end"));
    EXPECT_THROW((void)x.to_host(), fr::KernelError);
    const Words zeros(1024);
    fr::Graph([&](fr::Context& target) { support::assign(target, zeros, 3, x); }).replay(adopted);
    adopted.throw_if_failed();
  }
  FERRULE_CHECK(gpu::stream_destroy(own));
  EXPECT_EQ(x.to_host(), Values(1024, 3));
  fr::Context host("host");
  EXPECT_THROW(gpu::stream(host), fr::UsageError);
}

ACCELERATOR_TEST(Gpu, WrapsEachKindOfMemoryWithNoCopy) {
  constexpr std::size_t bytes = 1024 * sizeof(std::uint64_t);
  std::uint64_t* device = nullptr;
  std::uint64_t* managed = nullptr;
  std::uint64_t* mapped = nullptr;
  FERRULE_CHECK(gpu::malloc(&device, bytes));
  FERRULE_CHECK(gpu::malloc_managed(&managed, bytes));
  FERRULE_CHECK(gpu::malloc_host(&mapped, bytes, gpu::host_mapped | gpu::host_write_combined));
  for (const auto& [memory, type] : {std::pair{device, gpu::MemoryType::device},
                                     {managed, gpu::MemoryType::managed},
                                     {mapped, gpu::MemoryType::pinned}}) {
    EXPECT_EQ(gpu::pointer_facts(memory + 3).type, type);
    const fr::DeviceCounters before = ctx.device().counters();
    Words x = Words::wrap(ctx, memory, 1024);
    FERRULE_CHECK(gpu::memset_async(memory, 0, bytes, gpu::stream(ctx)));
    support::assign(ctx, x, 1, x);
    launch_increment(ctx, memory);
    EXPECT_EQ(x.to_host(), Values(1024, 2));
    launch_increment(ctx, memory);
    EXPECT_EQ(x.to_host(), Values(1024, 3));
    EXPECT_EQ(ctx.device().counters().uploads, before.uploads);
    EXPECT_EQ(ctx.device().counters().downloads, before.downloads + (memory == device ? 2 : 0));
  }
  std::uint64_t pageable = 0;
  EXPECT_EQ(gpu::pointer_facts(&pageable).type, gpu::MemoryType::pageable);
  EXPECT_THROW(Words::wrap(ctx, &pageable, 1), fr::UsageError);
  FERRULE_CHECK(gpu::free(device));
  FERRULE_CHECK(gpu::free(managed));
  FERRULE_CHECK(gpu::free_host(mapped));
}

ACCELERATOR_TEST(Gpu, WorksWithoutAMemoryPool) {
  const std::vector<std::string> solve{"solve", "poisson2d:50", "--precond",
                                       "amg",   "--device",     ctx.device().name()};
  const support::CommandResult result = support::run("ferrule", solve, {"FERRULE_MEMORY_POOL=0"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.errors, "");
}

ACCELERATOR_TEST(Gpu, AliasesReachTheRuntime) {
  const int device = ctx.device().ordinal();
  for (const gpu::Attribute attribute :
       {gpu::attribute_multiprocessors, gpu::attribute_lanes, gpu::attribute_clock_khz,
        gpu::attribute_memory_clock_khz, gpu::attribute_memory_bus_bits,
        gpu::attribute_l2_cache_bytes}) {
    int value = 0;
    FERRULE_CHECK(gpu::device_get_attribute(&value, attribute, device));
    EXPECT_GT(value, 0);
  }
  gpu::MemoryPool pool = nullptr;
  unsigned long long threshold = 0;
  FERRULE_CHECK(gpu::pool_create(&pool, device));
  FERRULE_CHECK(gpu::pool_set_release_threshold(pool, 1 << 20));
  FERRULE_CHECK(gpu::pool_get_release_threshold(pool, &threshold));
  FERRULE_CHECK(gpu::pool_destroy(pool));
  EXPECT_EQ(threshold, 1U << 20);

  int values[3] = {7, 0, 0};
  int* on_device = nullptr;
  FERRULE_CHECK(gpu::malloc_async(&on_device, sizeof values, gpu::default_stream));
  FERRULE_CHECK(gpu::memcpy(&values[1], &values[0], sizeof(int), gpu::host_to_host));
  FERRULE_CHECK(gpu::memcpy(on_device, &values[1], sizeof(int), gpu::host_to_device));
  FERRULE_CHECK(gpu::memcpy(on_device + 1, on_device, sizeof(int), gpu::device_to_device));
  FERRULE_CHECK(gpu::memcpy(&values[2], on_device + 1, sizeof(int), gpu::device_to_host));
  FERRULE_CHECK(gpu::free_async(on_device, gpu::default_stream));
  EXPECT_EQ(values[2], 7);

  const std::size_t stack = gpu::get_limit(ctx, gpu::limit_stack_bytes);
  gpu::set_limit(ctx, gpu::limit_stack_bytes, 2 * stack);
  EXPECT_GE(gpu::get_limit(ctx, gpu::limit_stack_bytes), 2 * stack);
  gpu::set_limit(ctx, gpu::limit_stack_bytes, stack);
}

#if defined(FERRULE_WITH_CUDA) && CUDART_VERSION >= 12080
TEST(Gpu, FatalStatusesPoisonTheDevice) {
  const auto poisons = [](gpu::Status status) {
    return message_of<fr::DeviceError>([&] { FERRULE_CHECK(status); })
        .ends_with("until the process ends");
  };
  for (const gpu::Status status :
       {cudaErrorIllegalAddress, cudaErrorContained, cudaErrorTensorMemoryLeak,
        cudaErrorMpsClientTerminated, cudaErrorExternalDevice}) {
    EXPECT_TRUE(poisons(status)) << status;
  }
  EXPECT_FALSE(poisons(gpu::error_invalid_value));
}
#endif

ACCELERATOR_TEST(Provoked, ARuntimeFailureNamesTheCallPlaceAndStatus) {
  const std::string message =
      message_of<fr::DeviceError>([] { FERRULE_CHECK(gpu::set_device(999)); });
  EXPECT_TRUE(contains(message, "gpu_test.cpp:"));
  EXPECT_TRUE(contains(message, "gpu::set_device(999) failed with"));
  EXPECT_TRUE(contains(message, "ErrorInvalidDevice"));
  char* data = nullptr;
  EXPECT_THROW(FERRULE_CHECK(gpu::malloc(&data, std::size_t{1} << 50)), fr::OutOfMemory);

  slow_increment<<<1, 4096, 0, gpu::stream(ctx)>>>(gpu::kernel_scope(ctx), nullptr, 0);
  EXPECT_THROW(FERRULE_CHECK_LAUNCH(ctx), fr::DeviceError);

  static int reports;
  reports = 0;
  const fr::ErrorHandler usual =
      fr::set_unseen_error_handler([](const std::exception&) { ++reports; });
  FERRULE_CHECK_NOTHROW(gpu::set_device(999));
  fr::set_unseen_error_handler(usual);
  EXPECT_EQ(reports, 1);
}

ACCELERATOR_TEST(Provoked, AnotherThreadsWaitCostsARecordingAndNothingElse) {
  const Words x(Values{1});
  for (const int kernels_before_wait : {1, 2}) {
    Words y(1);
    bool disturbs = true;
    fr::Graph graph([&](fr::Context& target) {
      for (int k = 1; k <= 2; ++k) {
        support::accumulate(target, x, y);
        if (!disturbs || k != kernels_before_wait) continue;
        std::thread([] { (void)gpu::device_synchronize(); }).join();
      }
    });
    // A runtime may also let the recording stand.
    const bool has_run = fr::detail::try_replay(ctx, graph);
    EXPECT_EQ(support::total(ctx, y), has_run ? 6U : 0U);
    disturbs = false;
    EXPECT_TRUE(fr::detail::try_replay(ctx, graph));
    EXPECT_EQ(support::total(ctx, y), has_run ? 156U : 6U);
  }
}

ACCELERATOR_TEST(Provoked, TheUsersOwnErrorIsNotBlamedOnFerrule) {
  const gpu::Status left_behind = gpu::set_device(999);
  ASSERT_NE(left_behind, gpu::success);
  Words x(Values{2, 1});
  support::assign(ctx, x, 0, x);
  EXPECT_EQ(support::total(ctx, x), 9U);
  fr::sort(ctx, x);
  EXPECT_EQ(x.to_host(), (Values{3, 6}));
}
