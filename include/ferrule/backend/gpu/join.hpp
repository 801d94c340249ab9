#pragma once

// How the blocks of a reduction join their values. A value travels in words that each hold four of
// its bytes beside a tag, so a reader can tell that it has arrived with no fence and no counter.

#include <ferrule/backend/gpu/tree.hpp>

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit 32 bits
namespace ferrule::detail {

// The batches of a launch take its blocks in turn.
__device__ FERRULE_FORCE_INLINE unsigned block_in_batch(const GpuGrid& grid) {
  return grid.batches == 1 ? blockIdx.x : blockIdx.x / grid.batches;
}

template <class Value>
__device__ FERRULE_FORCE_INLINE void send_tagged(const Value& value, unsigned tag,
                                                 volatile TaggedWord* to, unsigned stride) {
  const auto words = Words<Value>::from(value);
  FERRULE_UNROLL
  for (int w = 0; w < words.count; ++w) to[w * stride] = TaggedWord{tag} << 32 | words.word[w];
}

// Waits for `count` values, from 1 to Share, and returns their tree. It leaves their words empty
// for the next launch.
template <int Share, class Value, class Combine>
__device__ FERRULE_FORCE_INLINE Value receive_tagged(volatile TaggedWord* from, unsigned stride,
                                                     int count, const FailureRecord& record,
                                                     const Combine& combine) {
  static_assert(Share == 1 || Share == 2 || Share == 4);
  constexpr int length = Words<Value>::count;
  const unsigned tag = record.tag;
  Words<Value> values[Share] = {};
  for (bool complete = false; !complete;) {
    const LaunchId failed = atomic_load(record.launch);
    complete = true;
    FERRULE_UNROLL
    for (int k = 0; k < Share * length; ++k) {
      const TaggedWord word = k < count * length ? from[k * stride] : TaggedWord{tag} << 32;
      complete &= word >> 32 == tag;
      values[k / length].word[k % length] = static_cast<unsigned>(word);
    }
    if (failed != 0) {
      atomic_exchange(block_scope().failed, 1);
      end_device_thread();
    }
  }
  FERRULE_UNROLL
  for (int k = 0; k < Share * length; ++k) {
    if (k < count * length) from[k * stride] = 0;
  }
  Value total = values[0].value();
  if constexpr (Share > 1) {
    if (count > 1) total = combine(total, values[1].value());
  }
  if constexpr (Share > 2) {
    if (count == 3) total = combine(total, values[2].value());
    if (count > 3) total = combine(total, combine(values[2].value(), values[3].value()));
  }
  return total;
}

// The last block of each group waits for the others' values, and carries the group's value up a
// level. So few blocks wait that the others always find room. It returns true in the one block that
// ends with the total, which thread 0 holds. With `Ordered`, that thread then sees all that the
// items wrote.
template <bool Ordered, class Value, class Combine>
__device__ FERRULE_FORCE_INLINE bool join_blocks(const GpuGrid& grid, Value& value,
                                                 const Combine& combine, WideWords<Value>* tiles) {
  constexpr int share = sizeof(Value) <= 8 ? 4 : sizeof(Value) <= 32 ? 2 : 1;
  constexpr int length = Words<Value>::count;
  static_assert(blocks_per_group <= max_tiles * wavefront_size && share <= most_values_per_reader);
  unsigned member = block_in_batch(grid);
  TaggedWord* words = grid.partials + (blockIdx.x - member * grid.batches) * grid.words_per_batch;
  for (unsigned count = grid.blocks_per_batch; count > 1;) {
    // Word k of every reader lies side by side, so that their loads coalesce.
    const unsigned readers = (count + share - 1) / share;
    if (threadIdx.x == 0) {
      if (Ordered) __threadfence();
      send_tagged(value, grid.header.record->tag,
                  words + member % share * length * readers + member / share, readers);
    }
    if (member + 1 < count && (member + 1) % blocks_per_group != 0) return false;
    const unsigned first = member - member % blocks_per_group;
    const int members = static_cast<int>(member + 1 - first);
    const auto receive = [&](int k) {
      const Value received = receive_tagged<share, Value>(
          words + first / share + k, readers, members - k * share, *grid.header.record, combine);
      if (Ordered) __threadfence();
      return received;
    };
    __syncthreads();  // before `tiles` is used again
    value = block_tree<1, Value>((members + share - 1) / share, receive, combine, tiles);
    if (block_scope().failed != 0) return false;
    words += readers * share * length;
    count = (count + blocks_per_group - 1) / blocks_per_group;
    member /= blocks_per_group;
  }
  return true;
}

}  // namespace ferrule::detail
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
