#pragma once

#include <cstdio>
#include <ferrule/portable/index.hpp>

#if FERRULE_OMP_COMPILER
#include <omp.h>
#endif

/// `printf` in a kernel. A GPU's output appears at the context's next `synchronize`.
#define FERRULE_PRINTF(...) ((void)printf(__VA_ARGS__))

namespace ferrule {

/// The lanes that run in step where this code runs: 32 or 64 on a GPU, and 1 on a CPU.
FERRULE_INLINE constexpr int lane_count() {
#if !FERRULE_DEVICE_PASS
  return 1;
#elif defined(__AMDGCN_WAVEFRONT_SIZE__)
  return __AMDGCN_WAVEFRONT_SIZE__;
#elif defined(__GFX8__) || defined(__GFX9__)
  return 64;
#else
  return 32;
#endif
}

/// The GPU thread's number in its whole grid, with x fastest, and 0 on a CPU. It is for
/// hand-written kernels: in `for_each`, one thread may run several items.
FERRULE_INLINE Index thread_index() {
#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
  const Index block = (Index{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
#elif FERRULE_DEVICE_PASS && FERRULE_OMP_COMPILER
  return Index{omp_get_team_num()} * omp_get_num_threads() + omp_get_thread_num();
#else
  return 0;
#endif
}

}  // namespace ferrule
