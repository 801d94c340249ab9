#pragma once

// How a block of a one-pass scan learns the prefix of the blocks before it, in the scan's order.
// Each block posts its total on a board. The last of every `lanes` blocks also posts their tree, a
// level up, and so on. A block then reads one group on each level, so that none waits on a chain.

#include <ferrule/backend/gpu/join.hpp>
#include <ferrule/backend/gpu/members.hpp>

namespace ferrule::detail {

// Its words are zeros before the launch.
struct Board {
  TaggedWord* words;
  Index tiles;

  template <class Value>
  static Index words_for(Index tiles) {
    return (tiles + tiles / 31) * Words<Value>::count;
  }
};

inline constexpr int lane_bits = wavefront_size == 32 ? 5 : 6;

template <class Value>
__device__ FERRULE_FORCE_INLINE TaggedWord* place_on(const Board& board, int level, Index number) {
  for (int below = 0; below < level; ++below) number += board.tiles >> below * lane_bits;
  return board.words + number * Words<Value>::count;
}

template <class Value>
__device__ FERRULE_FORCE_INLINE Value await_posted(const volatile TaggedWord* from) {
  // Every block would ask for the failure at one address, so they seldom do.
  constexpr unsigned tries_per_check = 64;
  Words<Value> value;
  for (unsigned tries = 1;; ++tries) {
    bool complete = true;
    FERRULE_UNROLL
    for (int w = 0; w < value.count; ++w) {
      const TaggedWord word = from[w];
      complete &= word >> 32 != 0;
      value.word[w] = static_cast<unsigned>(word);
    }
    if (complete) return value.value();
    if (tries % tries_per_check == 0 && atomic_load(block_scope().record->launch) != 0) {
      atomic_exchange(block_scope().failed, 1);
      end_device_thread();
    }
  }
}

// Gives each of the first `count` lanes the tree over the largest aligned block that ends with it.
template <int Width = wavefront_size, class Value, class Combine>
__device__ FERRULE_FORCE_INLINE Value sweep_up(Value value, int count, const Combine& combine) {
  const int lane = static_cast<int>(threadIdx.x % wavefront_size);
  FERRULE_UNROLL
  for (int d = 1; d < Width; d *= 2) {
    const Value left = swap_lanes(value, d);
    if ((~lane & (2 * d - 1)) == 0 && lane < count) value = combine(left, value);
  }
  return value;
}

// The last lane has the tile's total.
template <class Value, class Combine>
__device__ FERRULE_FORCE_INLINE void post_total(const Board& board, Index tile, Value value,
                                                const Combine& combine) {
  const int lane = static_cast<int>(threadIdx.x % wavefront_size);
  FERRULE_DO_NOT_UNROLL
  for (int level = 0;; ++level, tile >>= lane_bits) {
    if (lane == wavefront_size - 1) send_tagged(value, 1, place_on<Value>(board, level, tile), 1);
    if ((~tile & (wavefront_size - 1)) != 0) return;
    if (lane < wavefront_size - 1)
      value =
          await_posted<Value>(place_on<Value>(board, level, tile - (wavefront_size - 1) + lane));
    value = sweep_up(value, wavefront_size, combine);
  }
}

// Finds the trees of one level that come before the tile. There is one for each set bit of the
// tile's number, and `trees` has them from the left.
template <class Value, class Combine>
__device__ FERRULE_FORCE_INLINE void look_back(const Board& board, Index tile, int level,
                                               WideWords<Value>* trees, const Combine& combine) {
  const int lane = static_cast<int>(threadIdx.x % wavefront_size);
  const Index own = tile >> level * lane_bits;
  const int count = static_cast<int>(own & (wavefront_size - 1));
  Value value{};
  if (lane < count) value = await_posted<Value>(place_on<Value>(board, level, own - count + lane));
  value = sweep_up(value, count, combine);
  const int end = lane + 1;
  if (end <= count && count - end < (end & -end))
    trees[__popcll(own - count + end) - 1] = WideWords<Value>::from(value);
}

// The prefix of all the items before this wavefront's, or the identity if there are none. The last
// lane of each of the first `whole` wavefronts gives its total.
template <class Value, class Combine>
__device__ FERRULE_FORCE_INLINE Value prefix_of_wavefront(const Board& board, Index tile,
                                                          const Value& total, int whole,
                                                          const Value& identity,
                                                          const Combine& combine) {
  constexpr int wavefronts = threads_per_block / wavefront_size;
  __shared__ WideWords<Value> earlier[40];
  WideWords<Value>* own = wavefront_values<Value>();
  const int lane = static_cast<int>(threadIdx.x % wavefront_size);
  const int wavefront = static_cast<int>(threadIdx.x / wavefront_size);
  if (lane == wavefront_size - 1) own[wavefront] = WideWords<Value>::from(total);
  meet_or_end();
  if (wavefront == wavefronts - 1) {
    Value tree = sweep_up<wavefronts>(lane < whole ? own[lane].value() : Value{}, whole, combine);
    if (lane < whole) own[lane] = WideWords<Value>::from(tree);
    tree = swap_lanes(tree, wavefront_size - wavefronts);
    if (tile + 1 < board.tiles) post_total(board, tile, tree, combine);
  } else {
    FERRULE_DO_NOT_UNROLL
    for (int level = wavefront; tile >> level * lane_bits != 0; level += wavefronts - 1)
      look_back(board, tile, level, earlier, combine);
  }
  meet_or_end();
  Value prefix = tile > 0 ? earlier[0].value() : identity;
  if (wavefront > whole) return prefix;
  FERRULE_DO_NOT_UNROLL
  for (int k = 1; k < static_cast<int>(__popcll(tile)); ++k)
    prefix = combine(prefix, earlier[k].value());
  FERRULE_UNROLL
  for (int d = wavefronts / 2; d > 0; d /= 2) {
    if ((wavefront & d) == 0) continue;
    const Value tree = own[(wavefront & -d) - 1].value();
    prefix = tile == 0 && wavefront < 2 * d ? tree : combine(prefix, tree);
  }
  return prefix;
}

}  // namespace ferrule::detail
