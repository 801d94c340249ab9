#include "backend/gpu/kernel_launch.hpp"

#include <ferrule/backend/gpu/check.hpp>
#include <string>

namespace ferrule::detail {
namespace {

// Small work gets many short blocks, for latency. Large work gets long ones, which spread each
// block's fixed cost over more items.
int choose_items_per_block(const GpuTask& task, const KernelFacts& facts) {
  const bool reduces = task.value_bytes > 0;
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

// Lets a kernel have all the shared memory that its own variables leave, and returns that.
Index allow_most_scratch(const void* kernel) {
  int device = 0;
  int bytes = 0;
  FERRULE_CHECK(gpu::get_device(&device));
#if defined(FERRULE_WITH_CUDA) || defined(__HIP_PLATFORM_NVIDIA__)
  const auto check = [](cudaError_t status) {
    if (status == cudaSuccess) return;
    throw DeviceError("reserving shared memory", Place::here(), cudaGetErrorName(status), false);
  };
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel));
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  bytes -= static_cast<int>(attributes.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
#else
  hipFuncAttributes attributes{};
  FERRULE_CHECK(hipFuncGetAttributes(&attributes, kernel));
  FERRULE_CHECK(gpu::device_get_attribute(&bytes, gpu::attribute_shared_bytes_per_block, device));
  bytes -= static_cast<int>(attributes.sharedSizeBytes);
#endif
  return bytes;
}

BlockShape choose_team_block(const GpuTask& task, const LaunchInfo& info, KernelFacts& facts) {
  if (info.scratch_bytes > facts.most_scratch_bytes)
    facts.most_scratch_bytes = allow_most_scratch(task.kernel);
  if (info.scratch_bytes > facts.most_scratch_bytes) {
    throw UsageError(std::string(info.place.file) + ":" + std::to_string(info.place.line) +
                     ": a team asks for " + std::to_string(info.scratch_bytes) +
                     " bytes of scratch, and this GPU can give " +
                     std::to_string(facts.most_scratch_bytes));
  }
#if defined(FERRULE_WITH_CUDA) || defined(__HIP_PLATFORM_NVIDIA__)
  const int threads = info.members;
#else
  const int threads = larger(info.members, 64);  // the wider wavefront
#endif
  constexpr int most_teams = 8;
  constexpr Index waves = 8;
  const Index blocks_wanted = waves * facts.blocks_at_once * (threads_per_block / threads);
  int teams = 1;
  while (teams < most_teams && task.size > blocks_wanted * teams) teams *= 2;
  return {teams, threads, static_cast<std::size_t>(info.scratch_bytes), info.is_cooperative};
}

}  // namespace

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

bool has_cooperative_launches([[maybe_unused]] int ordinal) {
  int has = 0;
#if defined(FERRULE_WITH_CUDA)
  FERRULE_CHECK(cudaDeviceGetAttribute(&has, cudaDevAttrCooperativeLaunch, ordinal));
#endif
  return has != 0;
}

BlockShape choose_block(const GpuTask& task, const LaunchInfo& info, KernelFacts& facts) {
  if (info.members > 0) return choose_team_block(task, info, facts);
  return {task.items_per_block > 0 ? task.items_per_block : choose_items_per_block(task, facts)};
}

gpu::Status launch_blocks(const void* kernel, [[maybe_unused]] const KernelFacts& facts,
                          Index blocks, const BlockShape& shape, void** arguments,
                          gpu::Stream stream) {
  const dim3 grid(blocks);
  const dim3 block(shape.threads);
#if defined(FERRULE_WITH_CUDA)
  if (shape.is_cooperative || facts.may_start_early) {
    cudaLaunchAttribute attribute{};
    if (shape.is_cooperative) {
      attribute.id = cudaLaunchAttributeCooperative;
      attribute.val.cooperative = 1;
    } else {
      attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attribute.val.programmaticStreamSerializationAllowed = 1;
    }
    const cudaLaunchConfig_t configuration{grid, block, shape.shared_bytes, stream, &attribute, 1};
    return cudaLaunchKernelExC(&configuration, kernel, arguments);
  }
#endif
  return gpu::launch_kernel(kernel, grid, block, arguments, shape.shared_bytes, stream);
}

}  // namespace ferrule::detail
