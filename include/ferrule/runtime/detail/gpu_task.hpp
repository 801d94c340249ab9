#pragma once

#include <cstddef>
#include <ferrule/portable/detail/failure_record.hpp>
#include <ferrule/runtime/detail/cover.hpp>

namespace ferrule::detail {

// The last block of each group of this many combines the group's values.
inline constexpr int blocks_per_group = 4096;
// A block's threads visit their items in at most this many rounds.
inline constexpr int max_rounds = 16;

// Each thread that joins the blocks' values takes at most this many.
inline constexpr int most_values_per_reader = 4;

// Four bytes of a value, below a tag that is never zero.
using TaggedWord = unsigned long long;

// The first parameter of every GPU kernel that the library launches. The back end fills it in.
struct GpuGrid {
  LaunchHeader header;
  Index begin;
  Index end;
  int items_per_block;
  bool is_small;  // it has at most one block for each multiprocessor
  // Reductions only:
  unsigned batches;
  unsigned blocks_per_batch;
  Index words_per_batch;
  TaggedWord* partials;
  TaggedWord* result;  // mapped
  unsigned result_tag;
  // Over several ranks, each block leaves the value of one subtree here, and nothing is joined.
  void* subtrees;
  Cover cover;
};

// A kernel `void(GpuGrid, Work)` with its second argument.
struct GpuTask {
  const void* kernel;
  void* work;
  Index size;
  int items_per_round;       // for one thread
  std::size_t value_bytes;   // zero unless the task is a reduction
  int batches = 1;           // of `size` items each
  void* identity = nullptr;  // in `work`
  int items_per_block = 0;   // or zero, to leave that to the back end
};

}  // namespace ferrule::detail
