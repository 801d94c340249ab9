#pragma once

#include <mutex>

#include "backend/gpu/handles.hpp"
#include "runtime/queue.hpp"

namespace ferrule::detail {

// Host memory that a context's kernels write to while the host watches.
struct Mailbox {
  alignas(64) unsigned long long result[max_value_bytes / 4];
  alignas(64) int failed;
};

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(int ordinal);

  std::string description() const override;
  Index memory_bytes() const override;
  std::shared_ptr<Queue> make_queue(const ContextOptions& options) override;

  std::shared_ptr<Queue> make_queue_on(std::optional<gpu::Stream> adopted);
  double peak_bytes_per_second() const override;
  void push_range(const char* name) override;
  void pop_range() override;
  std::optional<int> make_current() noexcept override;
  void restore_current(int previous) noexcept override;

  // Valid once a queue has been made. The pool may be null.
  gpu::MemoryPool pool() const { return pool_; }
  int multiprocessors() const { return multiprocessors_; }

  // Mailboxes are reused, because freeing pinned memory waits for the whole device.
  std::shared_ptr<Mailbox> lend_mailbox();

 private:
  gpu::DeviceProperties properties() const;

  std::mutex mutex_;
  gpu::MemoryPool pool_ = nullptr;
  int multiprocessors_ = 0;
  std::vector<Mailbox*> spare_mailboxes_;
};

}  // namespace ferrule::detail
