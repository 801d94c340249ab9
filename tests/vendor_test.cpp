#include <thrust/reduce.h>
#include <thrust/sort.h>

#include <ferrule/backend/sim.hpp>
#include <ferrule/parallel/array.hpp>
#include <ferrule/vendor/blas.hpp>
#include <ferrule/vendor/fft.hpp>
#include <ferrule/vendor/random.hpp>
#include <ferrule/vendor/solver.hpp>
#include <ferrule/vendor/sparse.hpp>
#include <ferrule/vendor/thrust.hpp>

#include "support.hpp"

using support::contains;
using support::message_of;

DEVICE_TEST(Vendor, ThrustWorksOnGuardsAndShowsInTheProfile) {
  fr::Array<int> x(std::vector<int>{3, 1, 2});
  const fr::Profile profile(ctx);
  {
    const auto values = fr::update(x).on(ctx);
    const int total = fr::vendor::with_thrust(ctx, "sort and add", [&](auto policy) {
      thrust::sort(policy, values.begin(), values.end());
      return thrust::reduce(policy, values.begin(), values.end());
    });
    EXPECT_EQ(total, 6);
  }
  EXPECT_EQ(x.to_host(), (std::vector<int>{1, 2, 3}));
  EXPECT_TRUE(contains(profile.table(), "sort and add"));
  const auto run_out = [](auto) { throw std::bad_alloc(); };
  EXPECT_THROW(fr::vendor::with_thrust(ctx, "greedy", run_out), fr::OutOfMemory);
}

TEST(Vendor, ThrustRunsWithItsDeviceCurrent) {
  fr::Context ctx("sim:1");
  const auto current = [](auto) { return fr::detail::current_sim_device(); };
  EXPECT_EQ(fr::vendor::with_thrust(ctx, "ask", current), 1);
  EXPECT_EQ(fr::detail::current_sim_device(), 0);
}

ACCELERATOR_TEST(Vendor, EachGpuIsCurrentForItsOwnCalls) {
  const auto current = [] {
    int ordinal = -1;
    FERRULE_CHECK(fr::gpu::get_device(&ordinal));
    return ordinal;
  };
  const int usual = current();
  for (const fr::Device& device : fr::Device::all()) {
    if (device.kind() != ctx.device().kind()) continue;
    fr::Context own(device);
    EXPECT_EQ(fr::vendor::with_thrust(own, "ask", [&](auto) { return current(); }),
              device.ordinal());
    EXPECT_EQ(current(), usual);
    fr::vendor::blas(own);
    EXPECT_EQ(current(), device.ordinal());
    FERRULE_CHECK(fr::gpu::set_device(usual));
  }
}

ACCELERATOR_TEST(Provoked, ThrustsFailuresBecomeFerrules) {
  int* const nowhere = nullptr;
  const auto sort_too_much = [&](auto policy) {
    thrust::sort(policy, nowhere, nowhere + (Index{1} << 40));
  };
  EXPECT_THROW(fr::vendor::with_thrust(ctx, "huge", sort_too_much), fr::OutOfMemory);
  const auto fail = [](auto) {
    throw thrust::system_error(fr::gpu::error_invalid_value, thrust::system_category(),
                               "in a step");
  };
  const std::string message =
      message_of<fr::DeviceError>([&] { fr::vendor::with_thrust(ctx, "broken", fail); });
  EXPECT_TRUE(contains(message, "broken (in a step"));
  EXPECT_TRUE(contains(message, "ErrorInvalidValue"));
}

ACCELERATOR_TEST(Vendor, HandlesAreMadeOnceAndBoundToTheStream) {
  EXPECT_EQ(fr::vendor::blas(ctx), fr::vendor::blas(ctx));
  fr::gpu::Stream bound = nullptr;
  FERRULE_CHECK(FERRULE_VENDOR(blasGetStream)(fr::vendor::blas(ctx), &bound));
  EXPECT_EQ(bound, fr::gpu::stream(ctx));
  fr::Context host("host");
  EXPECT_THROW(fr::vendor::blas(host), fr::UsageError);
}

ACCELERATOR_TEST(Provoked, EachLibrarysFailureNamesItsStatus) {
  const auto expect = [](const char* status, const std::function<void()>& call) {
    const std::string message = message_of<fr::DeviceError>(call);
    EXPECT_TRUE(contains(message, status));
    EXPECT_TRUE(contains(message, "vendor_test.cpp:"));
  };
  fr::Array<double> x(4);
  const auto guard = fr::update(x).on(ctx);
  double* const data = guard.data();
  const double one = 1;
  expect("BLAS_STATUS_INVALID_VALUE", [&] {
    FERRULE_CHECK(
        FERRULE_VENDOR(blasDger)(fr::vendor::blas(ctx), -1, 1, &one, data, 1, data, 1, data, 1));
  });
  expect("SPARSE_STATUS_INVALID_VALUE", [&] {
    FERRULE_CHECK(FERRULE_VENDOR(sparseGetVersion)(fr::vendor::sparse(ctx), nullptr));
  });

  expect("SOLVER_STATUS_INVALID_VALUE", [&] {
    fr::Array<int> info(1);
    const auto place = fr::update(info).on(ctx);
    const auto lower = FERRULE_VENDOR_CONSTANT(BLAS_FILL_MODE_LOWER);
    FERRULE_CHECK(FERRULE_VENDOR(solverDnDpotrs)(fr::vendor::solver(ctx), lower, 2, 1, data, 1,
                                                 data, 2, place.data()));
  });
  expect("RAND_STATUS_TYPE_ERROR", [&] {
    FERRULE_CHECK(
        FERRULE_VENDOR(randSetQuasiRandomGeneratorDimensions)(fr::vendor::random(ctx), 2));
  });
  EXPECT_TRUE(contains(message_of<fr::DeviceError>(
                           [&] { fr::vendor::fft(ctx, {-4}, FERRULE_VENDOR_CONSTANT(FFT_Z2Z)); }),
                       "FFT_INVALID_SIZE"));
}

TEST(Vendor, StatusesHaveNamesAndSomeMeanOutOfMemory) {
  const auto solver = [] { FERRULE_CHECK(FERRULE_VENDOR_CONSTANT(SOLVER_STATUS_ZERO_PIVOT)); };
  const auto random = [] { FERRULE_CHECK(FERRULE_VENDOR_CONSTANT(RAND_STATUS_TYPE_ERROR)); };
  EXPECT_TRUE(message_of<fr::DeviceError>(solver).ends_with("SOLVER_STATUS_ZERO_PIVOT"));
  EXPECT_TRUE(message_of<fr::DeviceError>(random).ends_with("RAND_STATUS_TYPE_ERROR"));
  EXPECT_THROW(FERRULE_CHECK(FERRULE_VENDOR_CONSTANT(FFT_ALLOC_FAILED)), fr::OutOfMemory);
  EXPECT_THROW(FERRULE_CHECK(FERRULE_VENDOR_CONSTANT(SPARSE_STATUS_INSUFFICIENT_RESOURCES)),
               fr::OutOfMemory);
}
