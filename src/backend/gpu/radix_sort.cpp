#include "backend/gpu/radix_sort.hpp"

#if defined(__HIP__) && !defined(__NVCC__)
#include <cstring>
#include <rocprim/device/device_radix_sort.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#endif

#include "backend/gpu/gpu_queue.hpp"
#include "runtime/context_state.hpp"
#include "runtime/storage.hpp"

namespace ferrule::detail {
namespace {

// With no scratch, it only says how much it needs.
void sort_pairs(void* scratch, std::size_t& bytes, const RadixSortJob& job, gpu::Stream stream) {
  const auto size = static_cast<std::uint32_t>(job.size);
  // CUB would take an error left by the user's own call for its own.
  (void)gpu::get_last_error();
#if defined(__HIP__) && !defined(__NVCC__)
  FERRULE_CHECK(rocprim::radix_sort_pairs(scratch, bytes, job.keys, job.keys_out, job.positions,
                                          job.positions_out, size, job.first_bit, job.end_bit,
                                          stream));
#else
  FERRULE_CHECK(FERRULE_GPU_PICK(, hipCUDAErrorTohipError)(cub::DeviceRadixSort::SortPairs(
      scratch, bytes, job.keys, job.keys_out, job.positions, job.positions_out, size, job.first_bit,
      job.end_bit, stream)));
#endif
}

}  // namespace

void gpu_radix_sort(Context& ctx, Launch& launch, const RadixSortJob& job) {
  const DeviceScope scope(backend_of(ctx.device()));
  const auto stream = static_cast<GpuQueue&>(*state_of(ctx).queue).main_stream();
  std::size_t bytes = 0;
  sort_pairs(nullptr, bytes, job, stream);
  Storage scratch(bytes);
  sort_pairs(launch.acquire(&scratch, Intent::write), bytes, job, stream);
  launch.commit();
}

}  // namespace ferrule::detail
