// Random programs over several arrays, contexts and devices, against a sequential model.

#include <numeric>
#include <set>
#include <thread>

#include "simple_kernels.hpp"
#include "support.hpp"

namespace {

using support::Words;
using Values = std::vector<std::uint64_t>;
constexpr Index length = 300;

// What an array holds, and where. The fewest copies follow from that.
struct Model {
  Values values = Values(length);
  std::set<std::string> valid_on;  // none means that it is still all zeros
};

class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed), models_(4) {
    std::vector<std::string> devices = support::present_devices();
    devices.insert(devices.end(), {"sim", "sim:1", devices.back()});
    for (const std::string& device : devices) {
      contexts_.emplace_back(device);
      const fr::DeviceCounters counters = fr::Device(device).counters();
      uploads_[device] = counters.uploads;
      downloads_ += counted_.insert(device).second ? counters.downloads : 0;
    }
    for (std::size_t k = 0; k < models_.size(); ++k) arrays_.emplace_back(length);
  }

  void step() {
    fr::Context& ctx = contexts_[random_() % contexts_.size()];
    const std::string device = ctx.device().name();
    const std::size_t a = random_() % arrays_.size();
    const std::size_t b = random_() % arrays_.size();
    const std::uint64_t offset = random_();
    const Values source = models_[a].values;
    Values& target = models_[b].values;
    switch (random_() % 12) {
      case 0:
      case 1:
      case 2:
        support::assign(ctx, arrays_[a], offset, arrays_[b]);
        for (Index i = 0; i < length; ++i) target[i] = 3 * source[i] + offset;
        return note(device, {a}, b);
      case 3:
      case 4:
      case 5:
        support::accumulate(ctx, arrays_[a], arrays_[b]);
        for (Index i = 0; i < length; ++i) target[i] = 5 * target[i] + source[i];
        return note(device, {a, b}, b);
      case 6:
        EXPECT_EQ(support::total(ctx, arrays_[a]),
                  std::accumulate(source.begin(), source.end(), std::uint64_t{0}));
        return note(device, {a}, std::nullopt);
      case 7:
        EXPECT_EQ(arrays_[a].to_host(), source);
        return note("host", {a}, std::nullopt);
      case 8:
        for (std::uint64_t& value : write(arrays_[b]).on_host()) value = offset;
        target.assign(length, offset);
        return note("host", {}, b);
      case 9:
        update(arrays_[b]).on_host()[7] = target[7] = offset;
        return note("host", {b}, b);
      case 10:
        // The old array ends while queued work may still use it.
        arrays_[b] = arrays_[a].clone(ctx);
        target = source;
        return note(device, {a}, b);
      default:
        if (offset % 4 == 0) ctx = fr::Context(device);
        if (offset % 4 != 1) return;
        arrays_[b] = Words(length);
        models_[b] = {};
    }
  }

  void expect_the_fewest_copies() const {
    Index downloads = 0;
    for (const auto& [device, uploads] : uploads_) {
      EXPECT_EQ(fr::Device(device).counters().uploads, uploads) << device;
      downloads += fr::Device(device).counters().downloads;
    }
    EXPECT_EQ(downloads, downloads_);
  }

  void expect_the_models_values() const {
    for (std::size_t k = 0; k < arrays_.size(); ++k)
      EXPECT_EQ(arrays_[k].to_host(), models_[k].values);
  }

 private:
  void note(const std::string& device, std::initializer_list<std::size_t> reads,
            std::optional<std::size_t> written) {
    for (const std::size_t k : reads) {
      std::set<std::string>& valid_on = models_[k].valid_on;
      if (valid_on.empty() || valid_on.contains(device)) continue;
      downloads_ += valid_on.insert("host").second ? 1 : 0;
      uploads_[device] += valid_on.insert(device).second ? 1 : 0;
    }
    if (written) models_[*written].valid_on = {device};
  }

  std::mt19937_64 random_;
  std::vector<fr::Context> contexts_;
  std::vector<Words> arrays_;
  std::vector<Model> models_;
  std::set<std::string> counted_;
  std::map<std::string, Index> uploads_;
  Index downloads_ = 0;
};

ACCELERATOR_TEST(Coherence, RandomProgramsReachTheAccelerator) {
  const Index before = ctx.device().counters().launches;
  RandomProgram program(1000);
  for (int step = 0; step < 1500 && !testing::Test::HasFailure(); ++step) program.step();
  program.expect_the_fewest_copies();
  program.expect_the_models_values();
  EXPECT_GT(ctx.device().counters().launches, before + 100);
}

TEST(Coherence, RandomProgramsMatchTheModelWithTheFewestCopies) {
  for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomProgram program(seed);
    for (int step = 0; step < 150 && !HasFailure(); ++step) {
      program.step();
      program.expect_the_fewest_copies();
    }
    program.expect_the_models_values();
  }
}

DEVICE_TEST(Coherence, OnlySharingCostsAWait) {
  const auto waits = [&] { return ctx.device().counters().stream_waits; };
  const Index before = waits();
  Words x(length);
  Words y(length);
  for (int k = 0; k < 5; ++k) support::accumulate(ctx, x, y);
  support::assign(ctx, y, 1, x);
  EXPECT_EQ(waits(), before);
  fr::Context other(ctx.device());
  for (int k = 0; k < 5; ++k) support::accumulate(other, x, y);
  EXPECT_LE(waits(), before + 1);
  EXPECT_EQ(y.to_host(), Values(length, 781));
}

DEVICE_TEST(Coherence, ThreadsMayReadOneArray) {
  Words shared(length);
  support::assign(ctx, shared, 2, shared);
  const std::vector<std::string> devices = support::present_devices();
  std::vector<std::thread> threads;
  threads.reserve(6);
  for (std::size_t k = 0; k < 6; ++k) {
    threads.emplace_back([&, k] {
      for (int round = 0; round < 10; ++round) {
        fr::Context own(devices[k % devices.size()]);
        Words result(length);
        support::assign(own, shared, k, result);
        EXPECT_EQ(result.to_host(), Values(length, 6 + k));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
