#pragma once

// The scan's order. Split the first n items into aligned blocks, one for each set bit of n. Each
// block is reduced in the one order, and the blocks are joined from the left. Any power of two as
// a thread's chunk gives these bits.

#include <ferrule/portable/index.hpp>

namespace ferrule::detail {

// Calls body(k) for each k below the count, unrolled by any compiler, so that the arrays which it
// indexes stay in registers.
template <int Count, class Body>
FERRULE_INLINE void unrolled(const Body& body) {
  if constexpr (Count > 0) {
    unrolled<Count - 1>(body);
    body(Count - 1);
  }
}

// Leaves in v[k] the tree over the largest aligned block that ends at k, for each k below count.
template <int Width = 1, class T, int Chunk, class Combine>
FERRULE_INLINE void make_block_trees(T (&v)[Chunk], int count, const Combine& combine) {
  if constexpr (Width < Chunk) {
    unrolled<Chunk / (2 * Width)>([&](int block) {
      const int k = (block + 1) * 2 * Width - 1;
      if (k < count) v[k] = combine(v[k - Width], v[k]);
    });
    make_block_trees<2 * Width>(v, count, combine);
  }
}

// Turns those trees into prefixes, but for a whole chunk's last, which belongs to a larger block.
template <class T, int Chunk, class Combine>
FERRULE_INLINE void make_prefixes(T (&v)[Chunk], int count, const T& before, bool is_first,
                                  const Combine& combine) {
  unrolled<Chunk - 1>([&](int k) {
    const int block_start = k & (k + 1);
    if (k >= count) return;
    if (block_start > 0) {
      v[k] = combine(v[block_start - 1], v[k]);
    } else if (!is_first) {
      v[k] = combine(before, v[k]);
    }
  });
}

}  // namespace ferrule::detail
