#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "backend/cpu/chunked_run.hpp"
#include "runtime/queue.hpp"

namespace ferrule::detail {

// A kernel that is kept to run later.
struct StoredKernel {
  std::shared_ptr<CpuTask> task;
  LaunchInfo info;
  const int* gate;
  bool to_host;
  std::vector<Region> written;

  static StoredKernel from(CpuTask& task, const Submission& submission);
  Submission submission() const { return {info, gate, to_host, false, written}; }
};

struct CpuRecording final : Recording {
  std::vector<StoredKernel> kernels;
};

class CpuMarker : public Marker {
 public:
  bool ready() override { return true; }
  void wait() override {}
  double seconds_since(Marker& start) final;
  void stamp() { time_ = std::chrono::steady_clock::now(); }

 private:
  std::chrono::steady_clock::time_point time_;
};

// A queue whose kernels are `CpuTask`s. By default each operation is done before it returns.
class CpuQueue : public Queue {
 public:
  using Queue::Queue;
  using Queue::run;

  void copy_now(void* to, const void* from, std::size_t bytes, Direction direction) override {
    copy(to, from, bytes, direction);
  }
  void run(CpuTask& task, const Submission& submission) final;
  bool read_result(Ticket ticket, void* value, std::size_t bytes) final;

  void begin_recording() override { recording_ = std::make_shared<CpuRecording>(); }
  std::shared_ptr<Recording> end_recording() override { return std::move(recording_); }
  void replay(const std::shared_ptr<Recording>& recording) override;

  std::shared_ptr<Marker> mark() override;
  void wait_for(const std::shared_ptr<Marker>& /*marker*/) override {}
  void order_after(Queue& /*other*/, Ticket /*ticket*/) override {}

 protected:
  Ticket finish(Ticket /*ticket*/) override { return submitted(); }
  void inherit_failure(Queue& other, Ticket ticket, const std::shared_ptr<Epoch>& epoch) override;

  virtual void record(CpuTask& task, const Submission& submission);
  // Runs a kernel now, or has it run later.
  virtual void start(CpuTask& task, const Submission& submission);
  // Runs a kernel that is due. A reduction leaves its value in the first slot.
  virtual std::optional<KernelError> run_items(const CpuTask& task, const Submission& submission,
                                               std::vector<ValueSlot>& scratch) = 0;
  virtual bool is_known_closed(const int* gate) { return *gate != 0; }

  void execute(const CpuTask& task, const Submission& submission, Ticket ticket, Epoch& epoch);
  void execute(const Recording& recording, Ticket ticket, Epoch& epoch);

 private:
  std::shared_ptr<CpuRecording> recording_;
  std::vector<ValueSlot> scratch_;
  ValueSlot result_{};
};

Index host_memory_bytes();

}  // namespace ferrule::detail
