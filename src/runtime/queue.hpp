#pragma once

#include <atomic>
#include <ferrule/runtime/detail/launch.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/subtrees.hpp"

namespace ferrule::detail {

class Profiler;

// Numbers a queue's operations from 1.
using Ticket = std::uint64_t;

// A queue's work between two recoveries. Once a kernel fails, the epoch's later kernels do
// nothing, so whatever was written from that ticket on is bad.
class Epoch {
 public:
  bool failed_by(Ticket ticket) const { return failed_at_ <= ticket; }
  bool failed() const { return failed_at_ != never; }
  // Valid once failed.
  const KernelError& error() const { return *error_; }

  // Only the first failure counts.
  void fail(Ticket ticket, const KernelError& error);

  // Throws the failure to the user, after which the queue may recover.
  [[noreturn]] void deliver();
  bool delivered() const { return delivered_; }

  // Notes a collective launch. If a failure spoils it, the other ranks hear when the user does.
  void involve(ProcessGroup& group, Ticket ticket);

 private:
  static constexpr Ticket never = ~Ticket{0};

  struct Involved {
    std::weak_ptr<ProcessGroup> group;
    Ticket latest_launch;
  };

  void tell_other_ranks();

  std::mutex mutex_;
  std::atomic<Ticket> failed_at_{never};
  std::atomic<bool> delivered_{false};
  std::unique_ptr<const KernelError> error_;
  std::vector<Involved> involved_;
};

// A point in a queue that can be waited for and timed.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual bool ready() = 0;
  virtual void wait() = 0;
  // Both markers have been waited for, and belong to one device.
  virtual double seconds_since(Marker& start) = 0;
};

struct GridMailbox;

// A back end's form of a graph.
class Recording {
 public:
  virtual ~Recording() = default;
};

enum class Direction : std::uint8_t { to_device, to_host, on_device };

// An array that a kernel may write.
struct Region {
  void* data;
  std::size_t bytes;
  int position;     // among the launch's arrays
  bool is_dropped;  // the kernel gave up its old contents
};

// What a back end needs to know about a kernel, beside its code.
struct Submission {
  const LaunchInfo& info;
  const int* gate;  // in device memory, or null
  bool to_host;
  bool record;  // into the open recording, in place of running
  std::span<const Region> written;
  SubtreeValues* subtrees = nullptr;  // for a reduction over several ranks
};

// The interface that a back end implements: an ordered stream of work. Its context's thread
// submits the work; any thread may wait for it, follow it and release memory.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(Backend& backend) : backend_(backend) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  Backend& backend() const { return backend_; }

  // Memory is usable, and free again, in the order of the queue.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* data, std::size_t bytes) noexcept = 0;
  // These two are for messages, and outside the order of the queue. The first is host memory that
  // the device copies quickly, and a GPU's kernels can write. The second is device memory that
  // another process can map, which a pool's is not.
  virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes);
  virtual std::shared_ptr<void> allocate_shareable(std::size_t bytes) {
    return allocate_pinned(bytes);
  }

  virtual void zero(void* data, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;
  // For any thread, with memory whose other users have finished. It returns when done.
  virtual void copy_now(void* to, const void* from, std::size_t bytes, Direction direction) = 0;

  // A kernel runs under `next_ticket()`. A back end accepts one of the two forms.
  virtual void run(CpuTask& task, const Submission& submission);
  virtual void run(const GpuTask& task, const Submission& submission);
  // Copies out the value of the reduction to the host that ran under `ticket`. It returns false
  // if a kernel's failure means that there is none.
  virtual bool read_result(Ticket ticket, void* value, std::size_t bytes) = 0;

  virtual void begin_recording() = 0;
  // Null if the recording has been invalidated. Launches into such a one throw `DeviceError`.
  virtual std::shared_ptr<Recording> end_recording() = 0;
  virtual void replay(const std::shared_ptr<Recording>& recording) = 0;

  virtual std::shared_ptr<Marker> mark() = 0;
  // Orders later work after a marker of the same device.
  virtual void wait_for(const std::shared_ptr<Marker>& marker) = 0;
  // Orders later work after `ticket` of another queue of the same device.
  virtual void order_after(Queue& other, Ticket ticket) = 0;

  // For the host's own work on behalf of this queue.
  virtual int host_threads() const { return threads_of(nullptr); }
  // Up to this many cheap items, one pass on one thread beats two passes on all.
  virtual Index most_serial_items() const { return 64; }
  virtual int most_cooperative_teams() const { return 0; }
  virtual GridMailbox* grid_mailbox() const { return nullptr; }

  // Throws if the device cannot use the user's memory. Returns whether the host can use it too.
  virtual bool inspect_wrapped(const void* /*data*/, std::size_t /*bytes*/) { return false; }
  // The context has ended, though arrays may keep the queue.
  virtual void end_context() noexcept {}

  // Whether the vendor's runtime has already ended, as it may for a static context.
  virtual bool has_shut_down() const { return false; }

  Ticket submitted() const { return submitted_.load(std::memory_order_acquire); }
  Ticket next_ticket() const { return submitted() + 1; }
  // Call it after each operation has been queued. It returns that operation's ticket.
  Ticket advance() {
    const Ticket ticket = next_ticket();
    submitted_.store(ticket, std::memory_order_release);
    return ticket;
  }
  bool has_finished(Ticket ticket) const { return finished_ >= ticket; }

  // Waits for `ticket`. Afterwards its epoch knows whether it failed.
  void wait(Ticket ticket);
  // Waits for everything on the stream, the user's own work included.
  void drain() { note_finished(finish(submitted())); }
  // Like `wait`, for a ticket that a marker has shown to be done.
  void note_finished(Ticket ticket);

  // Like `order_after`, but only where needed. Given the ticket's epoch, this queue also fails if
  // that work does.
  void follow(Queue& other, Ticket ticket, const std::shared_ptr<Epoch>& epoch = nullptr);

  // Throws the error for a kernel from a file that was not compiled for this device.
  [[noreturn]] void refuse_uncompiled(const LaunchInfo& info) const;

  // For the context's thread only.
  const std::shared_ptr<Epoch>& epoch() const { return epoch_; }
  // Starts a new epoch if the user has seen this one's failure.
  void recover_if_delivered() {
    if (epoch_->delivered()) recover();
  }

  // Null unless the queue is being profiled.
  std::shared_ptr<Profiler> profiler() { return is_profiled_ ? locked_profiler() : nullptr; }
  void set_profiler(std::shared_ptr<Profiler> profiler);

 protected:
  // Waits for at least `ticket`, and returns how far the queue has come.
  virtual Ticket finish(Ticket ticket) = 0;
  // Calls `fail` if the device has a failure that the host does not know yet.
  virtual void fetch_failure() {}
  // Makes this queue fail at `next_ticket()` if `other` fails by `ticket`, which it now follows.
  virtual void inherit_failure(Queue& other, Ticket ticket, const std::shared_ptr<Epoch>&) = 0;
  // Lets kernels run again. The queue is idle.
  virtual void clear_failure() {}

  std::shared_ptr<Epoch> epoch_from_any_thread();
  void set_finished(Ticket ticket);

  // Held from reading a device's failure until its epoch knows it, and while it is cleared.
  std::recursive_mutex failure_mutex_;

 private:
  struct Followed {
    std::weak_ptr<Queue> queue;
    Ticket ordered = 0;
    Ticket inherited = 0;
  };

  void recover();
  std::shared_ptr<Profiler> locked_profiler();
  Followed& followed(Queue& other);

  Backend& backend_;
  std::atomic<Ticket> submitted_{0};
  std::atomic<Ticket> finished_{0};
  std::mutex mutex_;  // for other threads' reads of the next two
  std::shared_ptr<Profiler> profiler_;
  std::shared_ptr<Epoch> epoch_ = std::make_shared<Epoch>();
  std::atomic<bool> is_profiled_{false};
  std::vector<Followed> followed_;
};

}  // namespace ferrule::detail
