#pragma once

// The scan's order. Split the first n items into aligned blocks, one for each set bit of n. Each
// block is reduced in the one order, and the blocks are joined from the left. Any power of two as
// a thread's chunk gives these bits.

#include <ferrule/portable/index.hpp>

#if FERRULE_DEVICE_PASS
#define FERRULE_UNROLL_EVERYWHERE FERRULE_UNROLL
#elif defined(__NVCC__)
#define FERRULE_UNROLL_EVERYWHERE
#else
#define FERRULE_UNROLL_EVERYWHERE _Pragma("GCC unroll 16")
#endif

namespace ferrule::detail {

// Leaves in v[k] the tree over the largest aligned block that ends at k, for each k below count.
template <class T, int Chunk, class Combine>
FERRULE_INLINE void make_block_trees(T (&v)[Chunk], int count, const Combine& combine) {
  FERRULE_UNROLL_EVERYWHERE
  for (int width = 1; width < Chunk; width *= 2) {
    FERRULE_UNROLL_EVERYWHERE
    for (int k = 2 * width - 1; k < Chunk; k += 2 * width) {
      if (k < count) v[k] = combine(v[k - width], v[k]);
    }
  }
}

// Turns those trees into prefixes, but for a whole chunk's last, which belongs to a larger block.
template <class T, int Chunk, class Combine>
FERRULE_INLINE void make_prefixes(T (&v)[Chunk], int count, const T& before, bool is_first,
                                  const Combine& combine) {
  FERRULE_UNROLL_EVERYWHERE
  for (int k = 0; k < Chunk - 1; ++k) {
    const int block_start = k & (k + 1);
    if (k >= count) continue;
    if (block_start > 0) {
      v[k] = combine(v[block_start - 1], v[k]);
    } else if (!is_first) {
      v[k] = combine(before, v[k]);
    }
  }
}

}  // namespace ferrule::detail
