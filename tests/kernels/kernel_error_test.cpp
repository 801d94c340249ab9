#include <ferrule/parallel.hpp>

#include "support.hpp"

using fr::Span;
using support::contains;

constexpr Index size = 100'000;
constexpr Index wild = Index{1} << 44;

constexpr int line_of_throw = __LINE__ + 2;
FERRULE_HOST_DEVICE FERRULE_NO_INLINE double guarded_load(Span<const double> x, Index i) {
  if (i >= x.size()) FERRULE_THROW("index beyond the table");
  return x.data()[i];
}
FERRULE_HOST_DEVICE FERRULE_NO_INLINE double second_level(Span<const double> x, Index i) {
  return guarded_load(x, i) + 1;
}
FERRULE_HOST_DEVICE double first_level(Span<const double> x, Index i) {
  return second_level(x, i) - 1;
}

// Fails at `first_bad`, and at every 1001st index after it.
struct Lookup {
  Index first_bad = size;

  FERRULE_INLINE double operator()(Index i, Span<const double> x, Span<double> y) const {
    return y[i] = first_level(x, i >= first_bad && (i - first_bad) % 1001 == 0 ? wild : i);
  }
};

fr::Array<double> ones() { return fr::Array<double>(std::vector<double>(size, 1)); }

void expect_failure_at(Index index, const std::function<void()>& action) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const fr::KernelError& error) {
    EXPECT_EQ(error.index(), index);
    EXPECT_EQ(error.line(), line_of_throw);
    EXPECT_TRUE(contains(error.what(), "kernel_error_test.cpp:" + std::to_string(line_of_throw)));
    EXPECT_TRUE(
        contains(error.what(), "index " + std::to_string(index) + ": index beyond the table"));
  }
}

void expect_working(fr::Context& ctx) {
  fr::Array<double> y(size);
  EXPECT_EQ(fr::sum(ctx, size, fr::read(ones()), fr::write(y), Lookup{}), size);
  ctx.synchronize();
}

DEVICE_TEST(KernelError, ReportsTheLowestIndexAndRecovers) {
  const fr::Array<double> x = ones();
  fr::Array<double> y(size);
  for (const Index bad : {Index{0}, Index{33}, Index{4096}, size - 1}) {
    fr::for_each(ctx, size, fr::read(x), fr::write(y), Lookup{bad});
    expect_failure_at(bad, [&] { ctx.synchronize(); });
    expect_working(ctx);
    expect_failure_at(bad, [&] { fr::sum(ctx, size, fr::read(x), fr::write(y), Lookup{bad}); });
    expect_working(ctx);
  }
}

DEVICE_TEST(KernelError, EveryItemMayFail) {
  const fr::Array<double> none;
  fr::Array<double> y(size);
  expect_failure_at(0, [&] { fr::sum(ctx, size, fr::read(none), fr::write(y), Lookup{}); });
  expect_working(ctx);
}

DEVICE_TEST(KernelError, TheFirstKernelWinsAndLaterOnesDoNothing) {
  const fr::Array<double> x = ones();
  fr::Array<double> before(size);
  fr::Array<double> failed(size);
  fr::Array<double> after(size);
  fr::for_each(ctx, size, fr::read(x), fr::write(before), Lookup{});
  fr::for_each(ctx, size, fr::read(x), fr::write(failed), Lookup{500});
  fr::for_each(ctx, size, fr::read(x), fr::write(after), Lookup{3});
  expect_failure_at(500, [&] { ctx.synchronize(); });
  EXPECT_EQ(before.to_host(), x.to_host());
  expect_failure_at(500, [&] { (void)failed.to_host(); });
  expect_failure_at(500, [&] { (void)after.to_host(); });
  expect_failure_at(500,
                    [&] { fr::sum(ctx, size, fr::read(failed), fr::write(before), Lookup{}); });
  fr::for_each(ctx, size, fr::read(x), fr::write(failed), Lookup{});
  EXPECT_EQ(failed.to_host(), x.to_host());
}

DEVICE_TEST(KernelError, ReadingTheOutputIsAWait) {
  fr::Array<double> y(size);
  fr::for_each(ctx, size, fr::read(ones()), fr::write(y), Lookup{9});
  expect_failure_at(9, [&] { (void)y.clone(ctx).to_host(); });
  expect_working(ctx);
}

DEVICE_TEST(KernelError, NoOtherContextGetsTheBadData) {
  for (const std::string& device : support::present_devices()) {
    fr::Context other(device);
    const fr::Array<double> x = ones();
    fr::Array<double> y(size);
    fr::Array<double> z(size);
    fr::for_each(ctx, size, fr::read(x), fr::write(y), Lookup{70});
    for (int attempt = 0; attempt < 2; ++attempt) {
      expect_failure_at(70, [&] { fr::sum(other, size, fr::read(y), fr::write(z), Lookup{}); });
    }
    expect_working(other);
    expect_failure_at(70, [&] { ctx.synchronize(); });
  }
}

DEVICE_TEST(KernelError, ArrivesFromAGraphAndAnEvent) {
  fr::Array<double> x = ones();
  fr::Array<double> y(size);
  fr::Graph graph([&](fr::Context& target) {
    fr::for_each(target, size, fr::read(x), fr::write(y), Lookup{12});
  });
  const fr::Event before(ctx);
  graph.replay(ctx);
  graph.replay(ctx);
  const fr::Event after(ctx);
  before.wait();
  expect_failure_at(12, [&] { after.wait(); });
  expect_failure_at(12, [&] { (void)y.to_host(); });
  expect_working(ctx);
}

DEVICE_TEST(KernelError, AFinishSeesNoWrongValueAndMayFail) {
  fr::Array<double> y(size);
  fr::Scalar<double> result;
  const auto check = FERRULE_LAMBDA(double total, double& out) {
    if (total != 5) FERRULE_THROW("the total is off");
    out = total;
  };
  fr::sum(ctx, size, fr::finish(check, fr::write(result)), fr::read(ones()), fr::write(y),
          Lookup{size - 2});
  expect_failure_at(size - 2, [&] { ctx.synchronize(); });
  fr::sum(ctx, size, fr::finish(check, fr::write(result)), fr::read(ones()), fr::write(y),
          Lookup{});
  EXPECT_TRUE(contains(support::message_of<fr::KernelError>([&] { (void)result.to_host(); }),
                       "index 100000: the total is off"));
}

DEVICE_TEST(KernelError, ADestructorHandsItToTheHandler) {
  static std::string seen;
  seen.clear();
  const fr::ErrorHandler usual =
      fr::set_unseen_error_handler([](const std::exception& error) { seen = error.what(); });
  {
    fr::Context brief(ctx.device());
    fr::Array<double> y(size);
    fr::for_each(brief, size, fr::read(ones()), fr::write(y), Lookup{1});
  }
  fr::set_unseen_error_handler(usual);
  EXPECT_TRUE(contains(seen, "index beyond the table"));
}
