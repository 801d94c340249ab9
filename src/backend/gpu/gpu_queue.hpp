#pragma once

#include <unordered_map>

#include "backend/gpu/gpu_backend.hpp"
#include "backend/gpu/kernel_launch.hpp"

namespace ferrule::detail {

// A stream, with the record of its failures and the scratch of its reductions.
class GpuQueue final : public Queue {
 public:
  // Makes a stream of its own, unless it is given the user's.
  GpuQueue(GpuBackend& device, std::optional<gpu::Stream> adopted);
  ~GpuQueue() override;

  void* allocate(std::size_t bytes) override;
  void release(void* data, std::size_t bytes) noexcept override;
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override;
  std::shared_ptr<void> allocate_shareable(std::size_t bytes) override;
  void zero(void* data, std::size_t bytes) override;
  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override;
  void copy_now(void* to, const void* from, std::size_t bytes, Direction direction) override;
  bool inspect_wrapped(const void* data, std::size_t bytes) override;
  void end_context() noexcept override;
  int most_cooperative_teams() const override { return most_cooperative_teams_; }
  GridMailbox* grid_mailbox() const override {
    return static_cast<GridMailbox*>(grid_mailbox_.get());
  }

  using Queue::run;
  void run(const GpuTask& task, const Submission& submission) override;
  bool read_result(Ticket ticket, void* value, std::size_t bytes) override;

  void begin_recording() override;
  std::shared_ptr<Recording> end_recording() override;
  void replay(const std::shared_ptr<Recording>& recording) override;

  std::shared_ptr<Marker> mark() override;
  void wait_for(const std::shared_ptr<Marker>& marker) override;
  void order_after(Queue& other, Ticket ticket) override;
  bool has_shut_down() const override;

  gpu::Stream main_stream() const { return stream_; }
  gpu::Stream stream(bool record) const { return record ? capture_stream_.get() : main_stream(); }
  // For a kernel that runs under `next_ticket()`, or is recorded.
  LaunchHeader launch_header(const int* gate, bool record);

 private:
  struct GpuRecording;

  Ticket finish(Ticket ticket) override;
  void fetch_failure() override;
  void inherit_failure(Queue& other, Ticket ticket, const std::shared_ptr<Epoch>& epoch) override;
  void clear_failure() override;

  bool failure_flagged() const { return *static_cast<volatile int*>(&mailbox_->failed) != 0; }
  FailureRecord* record() const { return static_cast<FailureRecord*>(record_.get()); }
  std::shared_ptr<void> allocate_scratch(std::size_t bytes);
  void reset_device_state();
  void prepare_reduction(const GpuTask& task, const Submission& submission, GpuGrid& grid);
  void wait_for_heirs();
  KernelFacts& facts_of(const void* kernel);

  GpuBackend& device_;
  int most_cooperative_teams_;
  Owned<gpu::Stream> own_stream_;
  std::atomic<gpu::Stream> stream_;
  // Graphs are captured on a stream of their own, so other threads can always use `stream_`.
  Owned<gpu::Stream> capture_stream_;
  std::shared_ptr<GpuRecording> recording_;
  LaunchId recorded_launches_ = 0;
  std::unordered_map<const void*, KernelFacts> kernels_;

  std::shared_ptr<Mailbox> mailbox_;
  Mailbox* mailbox_on_device_ = nullptr;
  std::shared_ptr<void> record_;
  std::shared_ptr<void> grid_mailbox_;
  std::vector<std::weak_ptr<Queue>> heirs_;  // queues with a kernel that reads `record_`

  // A graph shares the partial values that it was recorded with, so they can be replaced.
  std::shared_ptr<void> partials_;
  std::size_t partials_bytes_ = 0;
  unsigned partials_tag_ = 0;
};

}  // namespace ferrule::detail
