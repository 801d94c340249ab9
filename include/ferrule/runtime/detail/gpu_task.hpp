#pragma once

#include <cstddef>
#include <ferrule/portable/detail/failure_record.hpp>

namespace ferrule::detail {

// The last block to finish, out of each group of this many, combines the group's values.
inline constexpr int blocks_per_group = 4096;
// A block's threads visit their items in at most this many rounds.
inline constexpr int max_rounds = 16;

// The first parameter of every GPU kernel that the library launches. The back end fills it in.
struct GpuGrid {
  LaunchHeader header;
  Index begin;
  Index end;
  int rounds;
  // Reductions only:
  unsigned result_tag;
  unsigned* arrivals;
  void* partials;
  unsigned long long* result;  // mapped; each word has four bytes of the value beside the tag
};

// A kernel `void(GpuGrid, Work)` with its second argument.
struct GpuTask {
  const void* kernel;
  void* work;
  Index size;
  int items_per_round;      // for one thread
  std::size_t value_bytes;  // zero unless the task is a reduction
};

}  // namespace ferrule::detail
