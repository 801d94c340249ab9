#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "backend/cpu/cpu_queue.hpp"
#include "runtime/buffer.hpp"
#include "runtime/clock.hpp"
#include "runtime/fork.hpp"
#include "runtime/format_text.hpp"
#include "runtime/instruction_set.hpp"

namespace ferrule::detail {
namespace {

// Less work than this is done before other threads would have started.
constexpr float least_parallel_seconds = 8e-6F;
// Of a core, in code that is not tuned.
constexpr float flops_per_second = 4e9F;
// Enough that no thread's share is more than a few percent above another's.
constexpr int chunks_per_thread = 16;
// Reading the clock at every launch would cost the smallest ones a tenth of their time.
constexpr unsigned launches_per_timing = 8;

// For one thread. From beyond its cache, a Xeon streams up to twice as fast with AVX2.
constexpr Index most_items_for_avx512 = Index{1} << 15;

// What it has lately cost to start and join the threads. That is microseconds on free cores, but a
// whole time slice when other work has taken some, and then one thread is faster.
class JoinCost {
 public:
  bool is_repaid_by(float serial_seconds) {
    if (serial_seconds > least_parallel_seconds + 2 * seconds_) return true;
    // The memory fades as serial work passes, so that a retry costs a small share of the time.
    seconds_ = std::max(0.0F, seconds_ - serial_seconds / 64);
    return false;
  }

  // One slow join proves nothing, so only the quicker of two in a row counts.
  void note(float seconds) { seconds_ = std::min(seconds, std::exchange(latest_, seconds)); }

 private:
  float seconds_ = 0;
  float latest_ = 0;
};

class HostQueue final : public CpuQueue {
 public:
  HostQueue(Backend& backend, int threads) : CpuQueue(backend), threads_(threads) {}

  void* allocate(std::size_t bytes) override { return allocate_on_host(bytes); }
  void release(void* data, std::size_t /*bytes*/) noexcept override { std::free(data); }
  void zero(void* data, std::size_t bytes) override {
    // Each page is first touched by the thread whose items it holds, which places it near them.
    in_shares(bytes, [&](std::size_t first, std::size_t count) {
      std::memset(static_cast<char*>(data) + first, 0, count);
    });
  }
  void copy(void* to, const void* from, std::size_t bytes, Direction /*direction*/) override {
    in_shares(bytes, [&](std::size_t first, std::size_t count) {
      std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first, count);
    });
  }

  int host_threads() const override { return usable_threads(threads_); }
  Index most_serial_items() const override {
    return host_threads() > 2 ? Index{1} << 15 : no_index;
  }

 private:
  template <class Work>
  void in_shares(std::size_t bytes, const Work& work) const {
    constexpr std::size_t least_parallel_bytes = std::size_t{1} << 20;
    const std::size_t shares = bytes < least_parallel_bytes ? 1 : usable_threads(threads_);
#pragma omp parallel for schedule(static) num_threads(threads_) if (shares > 1)
    for (std::size_t share = 0; share < shares; ++share) {
      const std::size_t first = bytes / shares * share;
      work(first, share + 1 == shares ? bytes - first : bytes / shares);
    }
  }

  std::optional<KernelError> run_items(const CpuTask& task, const Submission& submission,
                                       std::vector<ValueSlot>& scratch) override {
    KernelCost& cost = task.cost();
    const auto items = static_cast<float>(task.size());
    // Teams may differ so much that the last launch says nothing about this one.
    const bool has_teams = submission.info.members > 0;
    const float expected_seconds =
        has_teams && submission.info.flops > 0
            ? static_cast<float>(submission.info.flops) / flops_per_second
            : items * cost.seconds_per_item.load(std::memory_order_relaxed);
    const bool parallel = threads_ > 1 && task.size() > 1 &&
                          join_cost_.is_repaid_by(expected_seconds) && usable_threads(threads_) > 1;
    const unsigned launches = cost.launches.load(std::memory_order_relaxed);
    cost.launches.store(launches + 1, std::memory_order_relaxed);
    const bool timed = threads_ > 1 && (parallel || launches % launches_per_timing == 0);

    const bool leaves_cache = task.size() > (parallel ? threads_ : 1) * most_items_for_avx512;
    const RunMode mode{leaves_cache ? std::min(variant_, Variant::avx2) : variant_,
                       {.is_serial = !parallel}};
    ChunkedRun run(task, submission, parallel ? Index{threads_} * chunks_per_thread : 1, mode,
                   scratch);
    std::vector<std::atomic_flag> is_taken(parallel && has_teams ? run.chunks() : 0);
    const auto run_if_free = [&](Index chunk) {
      if (is_taken.empty() || !is_taken[chunk].test_and_set(std::memory_order_relaxed))
        run.run(chunk);
    };
    // Returns its seconds, if it is timed.
    const auto run_share = [&](int thread, int threads) {
      const Index first = run.chunks() * thread / threads;
      const Index last = run.chunks() * (thread + 1) / threads;
      const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
      for (Index chunk = first; chunk < last; ++chunk) run_if_free(chunk);
      // A thread that is done helps the others, from the ends of their shares.
      for (Index k = 1; k <= std::ssize(is_taken); ++k) {
        const Index chunk = (first - k + run.chunks()) % run.chunks();
        if (!is_taken[chunk].test(std::memory_order_relaxed)) run_if_free(chunk);
      }
      const float seconds = timed ? static_cast<float>(seconds_since(start)) : 0;
      if (timed && first == 0 && last > 0) {
        const float share = items * static_cast<float>(last) / static_cast<float>(run.chunks());
        cost.seconds_per_item.store(seconds / share, std::memory_order_relaxed);
      }
      return seconds;
    };
    if (parallel) {
      const Clock::time_point start = Clock::now();
      float longest_share = 0;
#pragma omp parallel num_threads(threads_) reduction(max : longest_share)
      longest_share = run_share(omp_get_thread_num(), omp_get_num_threads());
      join_cost_.note(static_cast<float>(seconds_since(start)) - longest_share);
    } else {
      run_share(0, 1);
    }
    return run.finish();
  }

  int threads_;
  JoinCost join_cost_;
  Variant variant_ = best_variant();
};

class HostBackend final : public Backend {
 public:
  HostBackend() : Backend(DeviceKind::host, 0, "host") {}

  std::string description() const override {
    return format_text("CPU, {} threads", usable_threads(omp_get_max_threads()));
  }
  Index memory_bytes() const override { return host_memory_bytes(); }
  std::shared_ptr<Queue> make_queue(const ContextOptions& options) override {
    return std::make_shared<HostQueue>(
        *this, options.threads > 0 ? options.threads : omp_get_max_threads());
  }
};

}  // namespace

Backend& host_backend() {
  static auto* const backend = new HostBackend;
  return *backend;
}

}  // namespace ferrule::detail
