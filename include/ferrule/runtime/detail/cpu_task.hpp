#pragma once

#include <atomic>
#include <cstddef>
#include <ferrule/portable/detail/checker.hpp>
#include <memory>
#include <span>

namespace ferrule::detail {

// A reduction's value must fit the back ends' fixed scratch.
inline constexpr std::size_t max_value_bytes = 256;

// Carries an exception out of a work item, with the item's index.
[[noreturn]] void rethrow_with_index(Index index);

// The instruction set of a task's loops. Only the first can have a checker.
enum class Variant : std::uint8_t { baseline, avx2, avx512 };

struct RunMode {
  Variant variant = Variant::baseline;
  Opening opening;
};

// What `host` has measured of one kernel, so that it keeps small work on one thread.
struct KernelCost {
  std::atomic<float> seconds_per_item{1};
  std::atomic<unsigned> launches{0};
};

struct OffloadJob;

// A kernel with its arguments, as the CPU back ends run it.
class CpuTask {
 public:
  CpuTask(Index size, std::size_t value_bytes, KernelCost& cost)
      : size_(size), value_bytes_(value_bytes), cost_(&cost) {}
  CpuTask(CpuTask&&) = default;
  CpuTask& operator=(CpuTask&&) = delete;
  virtual ~CpuTask() = default;

  // Runs items in [begin, end). A reduction leaves their tree in `value`.
  virtual void run(Index begin, Index end, void* value, const RunMode& mode) const = 0;
  // left = left ⊕ right.
  virtual void combine(void* /*left*/, const void* /*right*/) const {}
  // Ends a reduction. For an empty range, it first sets `value` to the identity.
  virtual void finish(void* /*value*/, Opening /*opening*/) const {}
  // Turns a reduction into one of no items, whose finish gets this value.
  virtual void keep_only_finish(const void* /*value*/) { size_ = 0; }

  // The bytes of the user's function, if a device would get a plain copy of them.
  virtual std::span<const std::byte> captures() const = 0;

  // Runs all of it on an OpenMP device. It returns false if it was not compiled for one.
  virtual bool offload(const OffloadJob& /*job*/) const { return false; }
  // For a back end that runs the task after the launch has returned.
  virtual std::shared_ptr<CpuTask> move_to_heap() = 0;

  Index size() const { return size_; }
  // Zero unless the task is a reduction.
  std::size_t value_bytes() const { return value_bytes_; }
  KernelCost& cost() const { return *cost_; }

 private:
  Index size_;
  std::size_t value_bytes_;
  KernelCost* cost_;
};

}  // namespace ferrule::detail
