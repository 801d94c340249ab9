#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <ferrule/backend/sim.hpp>
#include <functional>
#include <utility>

#include "backend/cpu/cpu_queue.hpp"
#include "backend/sim/checked_run.hpp"
#include "backend/sim/host_pointers.hpp"
#include "backend/sim/launch_checker.hpp"
#include "runtime/buffer.hpp"
#include "runtime/context_state.hpp"
#include "runtime/environment.hpp"

namespace ferrule::detail {
namespace {

thread_local int current_ordinal = 0;

// One lock for all queues, since running one queue's work can run another's.
std::recursive_mutex& sim_mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

// Counts down, and is true on reaching zero.
bool strikes(Index& countdown) {
  if (countdown == 0) return false;
  --countdown;
  return countdown == 0;
}

class SimQueue final : public CpuQueue {
 public:
  using CpuQueue::CpuQueue;

  Index allocations_to_fault = 0;
  Index launches_to_fault = 0;
  Index recordings_to_fault = 0;

  ~SimQueue() override {
    for (const Step& step : steps_) step.work();
  }

  void* allocate(std::size_t bytes) override {
    if (strikes(allocations_to_fault) ||
        static_cast<Index>(bytes) > backend().memory_bytes() - backend().counters().bytes_in_use) {
      throw_out_of_memory(backend(), bytes);
    }
    void* data = std::memset(allocate_on_host(bytes), poison, bytes);
    note_device_memory(data, bytes);
    return data;
  }

  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    const std::shared_ptr<void> memory = Queue::allocate_pinned(bytes);
    note_device_memory(memory.get(), bytes);
    return {memory.get(), [memory](void* data) { forget_device_memory(data); }};
  }

  bool inspect_wrapped(const void* data, std::size_t bytes) override {
    note_wrapped_memory(data, bytes);
    return false;
  }

  void release(void* data, std::size_t bytes) noexcept override {
    const std::scoped_lock lock(sim_mutex());
    const auto free_it = [=] {
      explicit_bzero(data, bytes);  // the compiler would drop a memset before a free
      forget_device_memory(data);
      std::free(data);
    };
    if (steps_.empty()) {
      free_it();
    } else {
      steps_.push_back({steps_.back().ticket, free_it});
    }
  }

  void zero(void* data, std::size_t bytes) override {
    defer([=] { std::memset(data, 0, bytes); });
  }
  void copy(void* to, const void* from, std::size_t bytes, Direction /*direction*/) override {
    defer([=] { std::memcpy(to, from, bytes); });
  }
  void copy_now(void* to, const void* from, std::size_t bytes, Direction /*direction*/) override {
    std::memcpy(to, from, bytes);
  }

  void begin_recording() override {
    CpuQueue::begin_recording();
    is_recording_invalid_ = strikes(recordings_to_fault);
    recorded_kernels_ = 0;
  }

  std::shared_ptr<Recording> end_recording() override {
    const std::shared_ptr<Recording> recording = CpuQueue::end_recording();
    return is_recording_invalid_ ? nullptr : recording;
  }

  void replay(const std::shared_ptr<Recording>& recording) override {
    count_launch();
    defer([this, recording, ticket = next_ticket(), epoch = epoch()] {
      execute(*recording, ticket, *epoch);
    });
  }

  std::shared_ptr<Marker> mark() override {
    auto marker = std::make_shared<SimMarker>(shared_from_this());
    defer([weak = std::weak_ptr(marker)] {
      if (const auto reached = weak.lock()) reached->stamp();
    });
    const std::scoped_lock lock(sim_mutex());
    marker->position = steps_run_ + steps_.size();
    return marker;
  }

  void wait_for(const std::shared_ptr<Marker>& marker) override {
    const auto& target = static_cast<SimMarker&>(*marker);
    if (target.queue.get() == this) return;
    defer([weak = std::weak_ptr(target.queue), position = target.position] {
      if (const auto queue = weak.lock()) static_cast<SimQueue&>(*queue).run_steps(position);
    });
  }

  void order_after(Queue& other, Ticket ticket) override {
    // A queue that is gone has run all its work.
    defer([weak = other.weak_from_this(), ticket] {
      if (const auto queue = weak.lock()) queue->wait(ticket);
    });
  }

 private:
  struct Step {
    Ticket ticket;
    std::function<void()> work;
  };

  struct SimMarker final : CpuMarker {
    explicit SimMarker(std::shared_ptr<Queue> owner) : queue(std::move(owner)) {}
    // A caller that polls must see the work end, so the first question starts it.
    bool ready() override { return !static_cast<SimQueue&>(*queue).run_steps(position); }
    void wait() override { ready(); }

    std::shared_ptr<Queue> queue;
    std::size_t position = 0;
  };

  // Runs the first `count` steps ever queued. Returns whether any was left to run.
  bool run_steps(std::size_t count) {
    const std::scoped_lock lock(sim_mutex());
    const bool any_left = steps_run_ < count;
    while (steps_run_ < count) run_next_step();
    return any_left;
  }

  void run_next_step() {
    const Step step = std::move(steps_.front());
    steps_.pop_front();
    ++steps_run_;
    step.work();
  }

  void defer(std::function<void()> work) {
    const std::scoped_lock lock(sim_mutex());
    steps_.push_back({next_ticket(), std::move(work)});
  }

  void count_launch() {
    if (!strikes(launches_to_fault)) return;
    throw DeviceError("a launch on sim", Place::here(), "simInjectedFault", false);
  }

  Ticket finish(Ticket ticket) override {
    const std::scoped_lock lock(sim_mutex());
    while (!steps_.empty() && steps_.front().ticket <= ticket) run_next_step();
    return ticket;
  }

  void inherit_failure(Queue& /*other*/, Ticket ticket,
                       const std::shared_ptr<Epoch>& source) override {
    defer([=, heir = epoch(), from = next_ticket()] {
      if (source->failed_by(ticket)) heir->fail(from, source->error());
    });
  }

  void record(CpuTask& task, const Submission& submission) override {
    if (++recorded_kernels_ > 1 && is_recording_invalid_) {
      throw DeviceError("a launch on sim", Place::here(), "simCaptureInvalidated", false);
    }
    CpuQueue::record(task, submission);
  }

  void start(CpuTask& task, const Submission& submission) override {
    count_launch();
    if (submission.subtrees != nullptr) {
      // The task is needed again for its finish, so it cannot be stored.
      finish(next_ticket());
      return CpuQueue::start(task, submission);
    }
    defer([this, kernel = StoredKernel::from(task, submission), ticket = next_ticket(),
           epoch = epoch()] { execute(*kernel.task, kernel.submission(), ticket, *epoch); });
  }

  std::optional<KernelError> run_items(const CpuTask& task, const Submission& submission,
                                       std::vector<ValueSlot>& scratch) override {
    return run_checked(task, submission, finds_races_, scratch);
  }

  bool finds_races_ = environment_value("FERRULE_SIM_CHECKS") != "0";
  std::deque<Step> steps_;
  std::size_t steps_run_ = 0;
  Index recorded_kernels_ = 0;
  bool is_recording_invalid_ = false;
};

class SimBackend final : public Backend {
 public:
  explicit SimBackend(int ordinal)
      : Backend(DeviceKind::sim, ordinal, numbered_name("sim", ordinal)) {}

  std::string description() const override { return "a simulated accelerator, for debugging"; }
  // Its memory is touched when allocated, so it must leave the host some.
  Index memory_bytes() const override { return host_memory_bytes() / 2; }
  std::shared_ptr<Queue> make_queue(const ContextOptions& /*options*/) override {
    return std::make_shared<SimQueue>(*this);
  }

  std::optional<int> make_current() noexcept override {
    return std::exchange(current_ordinal, ordinal());
  }
  void restore_current(int previous) noexcept override { current_ordinal = previous; }
};

SimQueue& sim_queue(Context& ctx) {
  auto* queue = dynamic_cast<SimQueue*>(state_of(ctx).queue.get());
  if (queue == nullptr) throw UsageError("faults can only be injected on a sim context");
  return *queue;
}

}  // namespace

Backend& sim_backend(int ordinal) {
  static const std::array<Backend*, sim_device_count> backends{new SimBackend(0),
                                                               new SimBackend(1)};
  return *backends.at(ordinal);
}

void invalidate_recording(Context& ctx, Index k) { sim_queue(ctx).recordings_to_fault = k; }

int current_sim_device() { return current_ordinal; }

}  // namespace ferrule::detail

namespace ferrule::sim {

void fail_allocation(Context& ctx, Index k) { detail::sim_queue(ctx).allocations_to_fault = k; }
void fail_launch(Context& ctx, Index k) { detail::sim_queue(ctx).launches_to_fault = k; }

}  // namespace ferrule::sim
