#pragma once

// Lets CUDA and HIP code at any depth of calls find its context and its work item.

#include <ferrule/portable/detail/failure_record.hpp>
#include <ferrule/portable/thread.hpp>

namespace ferrule::detail {

struct BlockScope {
  // Shared memory outlives a kernel, so the scope says which one set it.
  unsigned long long grid;
  FailureRecord* record;
  LaunchId id;
  Index first_item;  // or `items_are_threads`
  int failed;
  unsigned item_offset[threads_per_block];
};

inline constexpr Index items_are_threads = INT64_MIN;

__device__ inline BlockScope& block_scope() {
  __shared__ BlockScope scope;
  return scope;
}

__device__ FERRULE_FORCE_INLINE unsigned long long grid_stamp() {
  unsigned long long number = 0;
#if FERRULE_DEVICE_PASS && defined(__AMDGCN__)
  number = reinterpret_cast<unsigned long long>(__builtin_amdgcn_dispatch_ptr());
#elif FERRULE_DEVICE_PASS
  asm("mov.u64 %0, %%gridid;" : "=l"(number));
#endif
  return number ^ 0x66657272756c6521;  // unlike what other kernels leave there
}

// Every thread calls this first. It touches no global memory.
__device__ FERRULE_FORCE_INLINE void enter_block(const LaunchHeader& header, Index first_item) {
  if (threadIdx.x == 0 && (first_item != items_are_threads || threadIdx.y + threadIdx.z == 0)) {
    BlockScope& scope = block_scope();
    scope.grid = grid_stamp();
    scope.record = header.record;
    scope.id = header.id;
    scope.first_item = first_item;
    scope.failed = 0;
  }
  __syncthreads();
}

// False if the kernel must do nothing.
__device__ FERRULE_FORCE_INLINE bool may_run(const LaunchHeader& header) {
  // Cached loads suffice: only earlier launches can change the outcome.
  const LaunchId failed = header.record->launch;
  const int gate = *header.gate;
  return (gate == 0) & ((failed == 0) | (failed == header.id));
}

__device__ FERRULE_FORCE_INLINE void enter_item(unsigned offset_in_block) {
  block_scope().item_offset[threadIdx.x] = offset_in_block;
}

// A barrier, which ends every thread of the block if one has failed.
__device__ FERRULE_FORCE_INLINE void meet_or_end() {
  __syncthreads();
  if (block_scope().failed != 0) end_device_thread();
}

[[noreturn]] __device__ inline void fail_device_thread(const char* message, const char* file,
                                                       int line) {
  BlockScope& scope = block_scope();
  if (scope.grid != grid_stamp()) {
    // There is no context to tell, so the runtime must.
    FERRULE_PRINTF("%s:%d: %s (FERRULE_THROW without ferrule::gpu::enter_kernel)\n", file, line,
                   message);
#if defined(__AMDGCN__)
    __builtin_trap();
#else
    asm volatile("trap;");
#endif
  } else {
    atomic_exchange(scope.failed, 1);
    const Index item = scope.first_item == items_are_threads
                           ? thread_index()
                           : scope.first_item + scope.item_offset[threadIdx.x];
    record_failure(*scope.record, scope.id, item, message, file, line);
  }
  end_device_thread();
}

}  // namespace ferrule::detail
