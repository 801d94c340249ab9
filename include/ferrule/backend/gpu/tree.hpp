#pragma once

// The one reduction order inside a wavefront and a block, for any lane width. Missing items are
// left out, not padded, so the operator needs no exact identity.

#include <ferrule/backend/work.hpp>
#include <ferrule/portable/thread.hpp>
#include <ferrule/portable/throw.hpp>
#include <ferrule/runtime/detail/gpu_task.hpp>

namespace ferrule::detail {

inline constexpr int wavefront_size = FERRULE_DEVICE_PASS ? lane_count() : 32;

// A value as words that can be shuffled, or stored where no constructor runs.
template <class Value, class Word = unsigned>
struct Words {
  static constexpr int count = (sizeof(Value) + sizeof(Word) - 1) / sizeof(Word);
  Word word[count];

  __device__ static FERRULE_FORCE_INLINE Words from(const Value& value) {
    Words words{};
    __builtin_memcpy(&words, &value, sizeof(Value));
    return words;
  }
  __device__ FERRULE_FORCE_INLINE Value value() const {
    Value value;
    __builtin_memcpy(static_cast<void*>(&value), this, sizeof(Value));
    return value;
  }
};

template <class Value>
using WideWords = Words<Value, unsigned long long>;

// The widest words that waste little room.
template <class Value>
using SharedWords = std::conditional_t<sizeof(Value) % 8 == 0, WideWords<Value>, Words<Value>>;

template <class Value, class Shuffle>
__device__ FERRULE_FORCE_INLINE Value shuffle_words(const Value& value, const Shuffle& shuffle) {
  auto words = Words<Value>::from(value);
  FERRULE_UNROLL
  for (unsigned& word : words.word) word = shuffle(word);
  return words.value();
}

template <class Value>
__device__ FERRULE_FORCE_INLINE Value swap_lanes(const Value& value, int distance) {
#if defined(__HIP__) && !defined(__NVCC__)
  return shuffle_words(value, [=](unsigned word) { return __shfl_xor(word, distance); });
#else
  return shuffle_words(value, [=](unsigned word) { return __shfl_xor_sync(~0U, word, distance); });
#endif
}

// The number is taken modulo the lanes.
template <class Value>
__device__ FERRULE_FORCE_INLINE Value from_lane(const Value& value, int lane) {
  const int source = lane & (wavefront_size - 1);
#if defined(__HIP__) && !defined(__NVCC__)
  return shuffle_words(value, [=](unsigned word) { return __shfl(word, source); });
#else
  return shuffle_words(value, [=](unsigned word) { return __shfl_sync(~0U, word, source); });
#endif
}

// Word by word, since `?:` on structs selects an address, and so moves them out of registers.
template <class Value>
__device__ FERRULE_FORCE_INLINE Value select(bool takes_first, const Value& first,
                                             const Value& second) {
  auto words = Words<Value>::from(first);
  const auto others = Words<Value>::from(second);
  FERRULE_UNROLL
  for (int w = 0; w < words.count; ++w)
    words.word[w] = takes_first ? +words.word[w] : +others.word[w];
  return words.value();
}

// Joins this lane's subtree with that of the lane at `distance`, to which it sends `sent`.
template <class Value, class Combine>
__device__ FERRULE_FORCE_INLINE Value join_lanes(const Value& kept, const Value& sent, int distance,
                                                 bool is_right, bool right_exists,
                                                 const Combine& combine) {
  const Value received = swap_lanes(sent, distance);
  if constexpr (Commutative<Combine>) {
    return select(right_exists, combine(kept, received), select(is_right, received, kept));
  } else {
    Value joined = select(is_right, received, kept);
    if (right_exists) joined = combine(joined, select(is_right, kept, received));
    return joined;
  }
}

// The tree over a tile of up to Rows * lanes items, given to every lane. On entry, v[row] is item
// row * lanes + lane.
template <bool Whole, int Rows, class Value, class Combine>
__device__ FERRULE_FORCE_INLINE Value join_tile(Value (&v)[Rows], int count,
                                                const Combine& combine) {
  const int lane = static_cast<int>(threadIdx.x) % wavefront_size;
  const auto exists = [count](int position) { return Whole || position < count; };
  // Each step trades half of a lane's rows with its partner, so one shuffle serves two rows.
  FERRULE_UNROLL
  for (int d = 1; d < Rows; d *= 2) {
    const bool is_right = (lane & d) != 0;
    FERRULE_UNROLL
    for (int k = 0; k < Rows; k += 2 * d) {
      const int row = k + (lane & (2 * d - 1));
      v[k] = join_lanes(select(is_right, v[k + d], v[k]), select(is_right, v[k], v[k + d]), d,
                        is_right, exists(row * wavefront_size + (lane & -2 * d) + d), combine);
    }
  }
  const int row = lane % Rows;
  FERRULE_UNROLL
  for (int d = Rows; d < wavefront_size; d *= 2) {
    v[0] = join_lanes(v[0], v[0], d, (lane & d) != 0,
                      exists(row * wavefront_size + (lane & -2 * d) + d), combine);
  }
  FERRULE_UNROLL
  for (int d = 1; d < Rows; d *= 2) {
    v[0] = join_lanes(v[0], v[0], d, (lane & d) != 0, exists(((row & -2 * d) + d) * wavefront_size),
                      combine);
  }
  return v[0];
}

// The tree over the values of the first `count` lanes, given to lane 0. Its loop keeps the code
// short, which counts most where a single wavefront runs it.
template <class Value, class Combine>
__device__ FERRULE_FORCE_INLINE Value lane_tree(Value value, int count, const Combine& combine) {
  const int lane = static_cast<int>(threadIdx.x % wavefront_size);
  FERRULE_DO_NOT_UNROLL
  for (int d = 1; d < count; d *= 2) {
    const Value right = swap_lanes(value, d);
    if ((lane & (2 * d - 1)) == 0 && lane + d < count) value = combine(value, right);
  }
  return value;
}

// Given to lane 0. Loads are coalesced. `count` may be more than a tile holds.
template <int Rows, class Value, class Item, class Combine>
__device__ FERRULE_FORCE_INLINE Value tile_tree(int count, const Item& item,
                                                const Combine& combine) {
  const int lane = static_cast<int>(threadIdx.x) % wavefront_size;
  const bool is_whole = count >= Rows * wavefront_size;
  Value v[Rows];
  // With one row there is no gain from a second copy of the item's code.
  if (Rows > 1 && is_whole) {
    FERRULE_UNROLL
    for (int row = 0; row < Rows; ++row) v[row] = item(row * wavefront_size + lane);
    return join_tile<true>(v, count, combine);
  }
  FERRULE_UNROLL
  for (int row = 0; row < Rows; ++row) {
    v[row] = Value{};
    if (row * wavefront_size + lane < count) v[row] = item(row * wavefront_size + lane);
  }
  if constexpr (Rows == 1) {
    return is_whole ? join_tile<true>(v, count, combine) : lane_tree(v[0], count, combine);
  } else {
    return join_tile<false>(v, count, combine);
  }
}

// Enough for the narrower wavefront.
inline constexpr int max_tiles = max_rounds * threads_per_block / 32;

// The tree over 1 to max_tiles * Rows * lanes items, given to thread 0.
template <int Rows, class Value, class Item, class Combine>
__device__ FERRULE_FORCE_INLINE Value block_tree(int count, const Item& item,
                                                 const Combine& combine, WideWords<Value>* tiles) {
  constexpr int tile_size = Rows * wavefront_size;
  const int tile_count = static_cast<int>((count + tile_size - 1U) / tile_size);
  const int wavefront = static_cast<int>(threadIdx.x / wavefront_size);
  FERRULE_DO_NOT_UNROLL
  for (int tile = wavefront; tile < tile_count; tile += threads_per_block / wavefront_size) {
    const int first = tile * tile_size;
    const auto in_tile = [&](int k) { return item(first + k); };
    const Value value = tile_tree<Rows, Value>(count - first, in_tile, combine);
    if (threadIdx.x % wavefront_size == 0) tiles[tile] = WideWords<Value>::from(value);
  }
  __syncthreads();
  if (wavefront != 0 || block_scope().failed != 0) return Value{};
  const auto stored = [&](int tile) { return tiles[tile].value(); };
  if (tile_count == 1) return stored(0);
  if (sizeof(Value) <= 16 && tile_count == 8) {
    // The usual case, with no shuffle to wait for.
    const auto four = [&](int k) {
      return combine(combine(stored(k), stored(k + 1)), combine(stored(k + 2), stored(k + 3)));
    };
    return combine(four(0), four(4));
  }
  // Each lane joins up to four neighbours by itself, which takes fewer registers than rows would.
  static_assert(max_tiles <= 4 * wavefront_size);
  const int share = tile_count > wavefront_size ? 4 : 1;
  const auto pair = [&](int tile) -> Value {
    if (tile + 1 == tile_count) return stored(tile);
    return combine(stored(tile), stored(tile + 1));
  };
  const auto neighbours = [&](int lane) -> Value {
    if (share == 1) return stored(lane);
    const Value left = pair(4 * lane);
    if (4 * lane + 2 >= tile_count) return left;
    return combine(left, pair(4 * lane + 2));
  };
  const int count_of_lanes = share == 1 ? tile_count : (tile_count + 3) / 4;
  const int lane = static_cast<int>(threadIdx.x);
  return lane_tree(lane < count_of_lanes ? neighbours(lane) : Value{}, count_of_lanes, combine);
}

}  // namespace ferrule::detail
