#pragma once

// How a task's items are spread over blocks, which never changes a result.

#include <ferrule/backend/gpu/runtime.hpp>
#include <ferrule/runtime/detail/gpu_task.hpp>

namespace ferrule::detail {

// HIP counts a grid's threads in 32 bits.
inline constexpr Index max_blocks = (Index{1} << 32) / threads_per_block - 1;

struct KernelFacts {
  Index blocks_at_once;  // on the whole device
  int multiprocessors;

  bool may_start_early;  // it waits for the previous kernel by itself
};

KernelFacts inspect_kernel(const void* kernel, int multiprocessors);
int choose_items_per_block(const GpuTask& task, const KernelFacts& facts);
gpu::Status launch_blocks(const void* kernel, const KernelFacts& facts, Index blocks,
                          void** arguments, gpu::Stream stream);

}  // namespace ferrule::detail
