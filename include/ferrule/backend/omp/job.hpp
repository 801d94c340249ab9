#pragma once

#include <cstddef>
#include <ferrule/portable/detail/failure_record.hpp>
#include <ferrule/runtime/detail/cover.hpp>
#include <ferrule/runtime/detail/cpu_task.hpp>

namespace ferrule::detail {

// OpenMP has no portable shuffle, so in a reduction each thread makes one subtree, level by level.
inline constexpr Index terms_per_omp_thread = 16;
inline constexpr Index partials_per_omp_thread = 64;

// What the host reads after each launch, in one copy.
struct OffloadOutcome {
  alignas(64) std::byte value[max_value_bytes];
  int failed;
};

// All its pointers are the device's.
struct OffloadJob {
  int device;
  bool is_cpu;
  int cpu_threads;
  FailureRecord* record;
  const int* gate;
  OffloadOutcome* outcome;
  void* partials;
  Index first;  // item
  // Over several ranks, each thread leaves the value of one subtree in `partials`.
  bool is_in_subtrees;
  Cover cover;
  // For teams, `partials` holds the scratch of this many threads.
  Index team_threads = 0;

  FERRULE_FORCE_INLINE bool is_gated() const { return gate != nullptr && *gate != 0; }
};

}  // namespace ferrule::detail
