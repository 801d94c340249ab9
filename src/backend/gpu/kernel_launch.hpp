#pragma once

// How a task's items are spread over blocks, which never changes a result.

#include <ferrule/backend/gpu/runtime.hpp>
#include <ferrule/runtime/detail/launch.hpp>

namespace ferrule::detail {

// HIP counts a grid's threads in 32 bits.
inline constexpr Index max_blocks = (Index{1} << 32) / threads_per_block - 1;

struct KernelFacts {
  Index blocks_at_once;  // on the whole device
  int multiprocessors;

  bool may_start_early;          // it waits for the previous kernel by itself
  Index most_scratch_bytes = 0;  // known once a launch has had any
};

struct BlockShape {
  int items;
  int threads = threads_per_block;
  std::size_t shared_bytes = 0;
  bool is_cooperative = false;
};

KernelFacts inspect_kernel(const void* kernel, int multiprocessors);
bool has_cooperative_launches(int ordinal);
// Throws if a team's scratch does not fit the current device.
BlockShape choose_block(const GpuTask& task, const LaunchInfo& info, KernelFacts& facts);
gpu::Status launch_blocks(const void* kernel, const KernelFacts& facts, Index blocks,
                          const BlockShape& shape, void** arguments, gpu::Stream stream);

}  // namespace ferrule::detail
