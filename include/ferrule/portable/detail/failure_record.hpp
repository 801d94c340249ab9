#pragma once

// How a GPU thread tells its context that it failed.

#include <ferrule/portable/atomic.hpp>
#include <ferrule/portable/index.hpp>

namespace ferrule::detail {

inline constexpr int failure_text_capacity = 256;

FERRULE_HOST_DEVICE inline void copy_text(volatile char* to, const char* from) {
  int length = 0;
  for (; length < failure_text_capacity - 1 && from[length] != 0; ++length) {
    to[length] = from[length];
  }
  to[length] = 0;
}

// A plain launch is named by its ticket. A graph's launches run many times, so they get names of
// their own, and each replay leaves its ticket in the record.
using LaunchId = unsigned long long;
inline constexpr LaunchId recorded_launch_bit = 1ULL << 63;
inline constexpr LaunchId finished_launch = ~0ULL;

// One for each context, in device memory.
struct FailureRecord {
  LaunchId launch = 0;  // nonzero once failed; every other launch then does nothing
  unsigned long long ticket = 0;
  unsigned long long replay_ticket = 0;
  Index index = no_index;
  int* host_flag = nullptr;  // mapped, so that a waiting host sees the failure without a copy
  int always_zero = 0;       // the gate of launches that have none
  // Marks the values that a reduction's blocks exchange. It changes after a failure, which may
  // leave some behind.
  unsigned tag = 1;
  int lock = 0;
  int line = 0;
  char message[failure_text_capacity]{};
  char file[failure_text_capacity]{};
};

// What a context tells each GPU kernel.
struct LaunchHeader {
  FailureRecord* record;
  const int* gate;  // the launch does nothing while this is nonzero
  LaunchId id;
};

inline constexpr int threads_per_block = 256;

FERRULE_INLINE void fence_for_host() {
#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
  __threadfence_system();
#elif FERRULE_DEVICE_PASS
#pragma omp flush
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

// Many threads may call it at once. The record ends with the lowest index's text.
FERRULE_HOST_DEVICE inline void record_failure(FailureRecord& record, LaunchId id, Index index,
                                               const char* message, const char* file, int line) {
  volatile FailureRecord& shared = record;
  atomic_min(record.index, index);
  // The lock is released inside the loop: lanes in lockstep would otherwise wait for each other.
  for (bool done = false; !done && atomic_load(record.index) == index;) {
    if (atomic_compare_exchange(record.lock, 0, 1) != 0) continue;
    fence_for_host();
    if (atomic_load(record.index) == index) {
      copy_text(shared.message, message);
      copy_text(shared.file, file);
      shared.line = line;
      shared.ticket = (id & recorded_launch_bit) != 0 ? shared.replay_ticket : id;
      shared.launch = id;
      *static_cast<volatile int*>(record.host_flag) = 1;
    }
    fence_for_host();
    atomic_exchange(record.lock, 0);
    done = true;
  }
}

// On AMD it ends the whole wavefront.
[[noreturn]] FERRULE_DEVICE FERRULE_FORCE_INLINE void end_device_thread() {
#if FERRULE_DEVICE_PASS && defined(__AMDGCN__)
  __builtin_amdgcn_endpgm();
#elif FERRULE_DEVICE_PASS
  asm volatile("exit;");
#endif
  __builtin_unreachable();
}

}  // namespace ferrule::detail
