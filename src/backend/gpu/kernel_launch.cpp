#include "backend/gpu/kernel_launch.hpp"

#include <ferrule/backend/gpu/check.hpp>

namespace ferrule::detail {

KernelFacts inspect_kernel(const void* kernel, int multiprocessors) {
  int resident = 0;
  FERRULE_CHECK(gpu::resident_blocks(&resident, kernel, threads_per_block, std::size_t{0}));
  KernelFacts facts{Index{larger(resident, 1)} * multiprocessors, false};
#if defined(FERRULE_WITH_CUDA) && CUDART_VERSION >= 12030
  // What counts is the card that the code was compiled for, not the one that runs it.
  cudaFuncAttributes attributes{};
  FERRULE_CHECK(cudaFuncGetAttributes(&attributes, kernel));
  facts.may_start_early = attributes.ptxVersion >= 90;
#endif
  return facts;
}

// Small work gets many short blocks, for latency. Large work gets long ones, which spread each
// block's fixed cost over more items.
GridShape choose_shape(const GpuTask& task, const KernelFacts& facts) {
  const bool reduces = task.value_bytes > 0;
  const Index blocks_wanted = facts.blocks_at_once * (reduces ? 1 : 2);
  const int most_rounds = reduces ? max_rounds : 2;
  GridShape shape{1, Index{threads_per_block} * task.items_per_round};
  while (shape.rounds < most_rounds && task.size > blocks_wanted * shape.items_per_block) {
    shape.rounds *= 2;
    shape.items_per_block *= 2;
  }
  return shape;
}

gpu::Status launch_blocks(const void* kernel, [[maybe_unused]] const KernelFacts& facts,
                          Index blocks, void** arguments, gpu::Stream stream) {
  const dim3 grid(blocks);
  const dim3 block(threads_per_block);
#if defined(FERRULE_WITH_CUDA)
  if (facts.may_start_early) {
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t configuration{grid, block, 0, stream, &early, 1};
    return cudaLaunchKernelExC(&configuration, kernel, arguments);
  }
#endif
  return gpu::launch_kernel(kernel, grid, block, arguments, std::size_t{0}, stream);
}

}  // namespace ferrule::detail
