#pragma once

#include <algorithm>
#include <cstdlib>
#include <ferrule/runtime/detail/gpu_task.hpp>

namespace ferrule::detail {

// HIP counts a grid's threads in 32 bits.
inline constexpr Index max_blocks = (Index{1} << 32) / threads_per_block - 1;

struct GridShape {
  int rounds;
  Index items_per_block;
};

// Small work gets many short blocks, for latency. Large work gets long ones, which spread each
// block's fixed cost over more items. The shape never changes a result.
inline GridShape choose_shape(const GpuTask& task, int multiprocessors) {
  const bool reduces = task.value_bytes > 0;
  const auto tune = [](const char* name, int usual) { const char* v = std::getenv(name); return v ? std::atoi(v) : usual; };
  static const int tb = tune("TB", 8), tr = tune("TR", 16), eb = tune("EB", 16), er = tune("ER", 2);
  const Index blocks_wanted = Index{multiprocessors} * (reduces ? tb : eb);
  const int most_rounds = reduces ? tr : er;
  GridShape shape{1, Index{threads_per_block} * task.items_per_round};
  while (shape.rounds < most_rounds && task.size > blocks_wanted * shape.items_per_block) {
    shape.rounds *= 2;
    shape.items_per_block *= 2;
  }
  return shape;
}

}  // namespace ferrule::detail
