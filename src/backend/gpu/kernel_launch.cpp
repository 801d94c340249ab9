#include "backend/gpu/kernel_launch.hpp"

#include <ferrule/backend/gpu/check.hpp>

namespace ferrule::detail {

KernelFacts inspect_kernel(const void* kernel, int multiprocessors) {
  int resident = 0;
  FERRULE_CHECK(gpu::resident_blocks(&resident, kernel, threads_per_block, std::size_t{0}));
  KernelFacts facts{Index{larger(resident, 1)} * multiprocessors, multiprocessors, false};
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
int choose_items_per_block(const GpuTask& task, const KernelFacts& facts) {
  const bool reduces = task.value_bytes > 0;
  if (task.has_own_tables && task.size > Index{facts.multiprocessors} * threads_per_block) {
    constexpr Index blocks_each = 2;
    const Index rounds =
        divide_up(task.size, blocks_each * facts.multiprocessors * threads_per_block);
    return static_cast<int>(smaller<Index>(rounds, 4096)) * threads_per_block;
  }
  const Index all_items = task.size * task.batches;
  const Index blocks_wanted = facts.blocks_at_once * (reduces ? 1 : 2);
  int items = threads_per_block * task.items_per_round;
  const int most_items = items * (reduces ? max_rounds : 2);
  while (items < most_items && all_items > blocks_wanted * items) items *= 2;

  // Heavy items finish sooner with a multiprocessor's cache to themselves.
  constexpr int fewest_items = 64;
  if (task.items_per_round == 1 && task.size > threads_per_block) {
    while (items > fewest_items && 2 * all_items <= Index{facts.multiprocessors} * items)
      items /= 2;
  }
  return items;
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
