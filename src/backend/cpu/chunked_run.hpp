#pragma once

#include <atomic>
#include <cstddef>
#include <ferrule/runtime/detail/launch.hpp>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/queue.hpp"

namespace ferrule::detail {

// Room for one reduction value.
struct alignas(64) ValueSlot {
  std::byte bytes[max_value_bytes];
};

// One run of a task, cut into aligned chunks whose size is a power of two. Each chunk is a subtree
// of the reduction order, so chunks may run in any order and on any thread.
class ChunkedRun {
 public:
  // Makes between `chunks_wanted` and twice as many chunks, if the task is large enough.
  ChunkedRun(const CpuTask& task, const Submission& submission, Index chunks_wanted,
             const RunMode& mode, std::vector<ValueSlot>& scratch);

  Index chunks() const { return chunks_; }
  void run(Index chunk) noexcept;
  // Ends a reduction, whose value is then in the first slot. Returns the lowest failure, if any.
  std::optional<KernelError> finish();

 private:
  void run_subtrees(Index chunk);
  void note_failure() noexcept;

  const CpuTask& task_;
  const LaunchInfo& info_;
  RunMode mode_;
  Index chunk_size_;
  Index chunks_;
  std::vector<ValueSlot>& values_;
  const SubtreeValues* subtrees_;
  std::byte* subtree_values_ = nullptr;
  std::mutex failure_mutex_;
  std::atomic<Index> failed_index_{no_index};
  std::exception_ptr failure_;
};

}  // namespace ferrule::detail
