#include <bit>
#include <ferrule/parallel/bundle.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/parallel/scan.hpp>
#include <ferrule/parallel/sort.hpp>
#include <string>

#include "backend/gpu/radix_sort.hpp"

namespace ferrule::detail {
namespace {

constexpr int most_digit_bits = 11;
// One item sorts this many keys, so that its counts are few beside them.
constexpr Index chunk_size = Index{1} << 17;
constexpr Index bucket_size = Index{1} << 13;

struct CountUp {
  FERRULE_INLINE void operator()(Index i, Span<SortPosition> positions) const {
    positions[i] = static_cast<SortPosition>(i);
  }
};

struct Digit {
  int first_bit;
  int values;

  FERRULE_INLINE int of(SortKey key) const {
    return static_cast<int>((key >> first_bit) & (values - 1));
  }
};

struct Pairs {
  Span<SortKey> keys;
  Span<SortPosition> positions;
};

// A number for each value of a digit.
using Counts = SortPosition[1 << most_digit_bits];

FERRULE_INLINE void count_digits(Digit digit, Span<const SortKey> keys, Index first, Index end,
                                 Counts& counts) {
  for (int d = 0; d < digit.values; ++d) counts[d] = 0;
  for (Index i = first; i < end; ++i) ++counts[digit.of(keys[i])];
}

FERRULE_INLINE void scatter(Digit digit, const Pairs& from, Index first, Index end, Counts& next,
                            const Pairs& to) {
  for (Index i = first; i < end; ++i) {
    const SortKey key = from.keys[i];
    const SortPosition place = next[digit.of(key)]++;
    to.keys[place] = key;
    to.positions[place] = from.positions[i];
  }
}

struct BitsInUse {
  FERRULE_INLINE SortKey operator()(Index i, Span<const SortKey> keys) const {
    return keys[i] ^ keys[0];
  }
};

struct EitherBit {
  FERRULE_INLINE SortKey operator()(SortKey a, SortKey b) const { return a | b; }
};

// The counts lie digit by digit, so that their scan gives each chunk's place for each digit.
struct CountChunk {
  using IsScalarCode = void;
  Digit digit;
  Index chunks;

  FERRULE_INLINE void operator()(Index chunk, Span<const SortKey> keys,
                                 Span<SortPosition> counts) const {
    Counts found;
    count_digits(digit, keys, chunk * chunk_size, smaller(keys.size(), (chunk + 1) * chunk_size),
                 found);
    for (int d = 0; d < digit.values; ++d) counts[d * chunks + chunk] = found[d];
  }
};

struct ScatterChunk {
  using IsScalarCode = void;
  Digit digit;
  Index chunks;

  FERRULE_INLINE void operator()(Index chunk, Span<const SortPosition> starts, const Pairs& from,
                                 const Pairs& to) const {
    Counts next;
    for (int d = 0; d < digit.values; ++d) next[d] = starts[d * chunks + chunk];
    scatter(digit, from, chunk * chunk_size, smaller(from.keys.size(), (chunk + 1) * chunk_size),
            next, to);
  }
};

// Sorts the keys that share a first digit, from their lowest digit up, into `result`.
struct SortBucket {
  using IsScalarCode = void;
  int first_bit;
  int end_bit;
  Index chunks;

  FERRULE_INLINE void operator()(Index bucket, Span<const SortPosition> starts,
                                 const Pairs& buckets, const Pairs& result) const {
    const Index first = starts[bucket * chunks];
    const Index end =
        (bucket + 1) * chunks < starts.size() ? starts[(bucket + 1) * chunks] : result.keys.size();
    if (first == end) return;
    bool is_in_result = false;
    int bit = first_bit;
    for (Index passes = divide_up(end_bit - bit, most_digit_bits); passes > 0; --passes) {
      const auto bits = static_cast<int>(divide_up(end_bit - bit, passes));
      const Digit digit{bit, 1 << bits};
      const Pairs from = is_in_result ? result : buckets;
      Counts next;
      count_digits(digit, from.keys, first, end, next);
      auto place = static_cast<SortPosition>(first);
      for (int d = 0; d < digit.values; ++d) {
        place += next[d];
        next[d] = place - next[d];
      }
      scatter(digit, from, first, end, next, is_in_result ? buckets : result);
      is_in_result = !is_in_result;
      bit += bits;
    }
    for (Index i = first; i < end && !is_in_result; ++i) {
      result.keys[i] = buckets.keys[i];
      result.positions[i] = buckets.positions[i];
    }
  }
};

// One pass over memory splits the keys by their highest digit, into buckets that fit a cache.
void sort_in_buckets(Context& ctx, Array<SortKey>& keys, Array<SortPosition>& positions,
                     int first_bit, int end_bit) {
  const SortKey in_use = reduce(ctx, {keys.size(), "sort: bits"},
                                Reduction{SortKey{0}, EitherBit{}}, read(keys), BitsInUse{}) &
                         (~SortKey{0} >> (64 - end_bit));
  end_bit = static_cast<int>(std::bit_width(in_use));
  first_bit = larger(first_bit, std::countr_zero(in_use));
  if (first_bit >= end_bit) return;
  const auto wanted_bits =
      static_cast<int>(std::bit_width(static_cast<SortKey>(keys.size() / bucket_size)));
  const int bits = smaller(larger(wanted_bits, 1), smaller(most_digit_bits, end_bit - first_bit));
  const Digit highest{end_bit - bits, 1 << bits};

  const Index chunks = divide_up(keys.size(), chunk_size);
  Array<SortPosition> starts(highest.values * chunks);
  for_each(ctx, {chunks, "sort: count"}, read(keys), write(starts), CountChunk{highest, chunks});
  exclusive_scan(ctx, Reduction{SortPosition{0}, Plus{}}, starts, starts);
  Array<SortKey> bucket_keys(keys.size());
  Array<SortPosition> bucket_positions(keys.size());
  const auto given = bundle<Pairs>(update(keys), update(positions));
  for_each(ctx, {chunks, "sort: scatter"}, read(starts), given,
           bundle<Pairs>(write(bucket_keys), write(bucket_positions)),
           ScatterChunk{highest, chunks});
  for_each(ctx, {highest.values, "sort: buckets"}, read(starts),
           bundle<Pairs>(update(bucket_keys), update(bucket_positions)), given,
           SortBucket{first_bit, highest.first_bit, chunks});
}

}  // namespace

void require_sortable(Index size) {
  if (size <= max_sort_size) return;
  throw UsageError("cannot sort " + std::to_string(size) + " items; the limit is " +
                   std::to_string(max_sort_size));
}

Array<SortPosition> make_positions(Context& ctx, Index size) {
  require_sortable(size);
  Array<SortPosition> positions(size);
  for_each(ctx, {size, "sort: positions"}, write(positions), CountUp{});
  return positions;
}

void radix_sort(Context& ctx, Array<SortKey>& keys, Array<SortPosition>& positions, int first_bit,
                int end_bit) {
  if (keys.size() < 2 || first_bit >= end_bit) return;
#if FERRULE_GPU_COMPILER
  if (runs_gpu_kernels(ctx)) {
    Array<SortKey> keys_out(keys.size());
    Array<SortPosition> positions_out(keys.size());
    Launch launch(ctx, {});
    gpu_radix_sort(ctx, launch,
                   {read(keys).bind(launch).data, write(keys_out).bind(launch).data,
                    read(positions).bind(launch).data, write(positions_out).bind(launch).data,
                    keys.size(), first_bit, end_bit});
    keys = std::move(keys_out);
    positions = std::move(positions_out);
    return;
  }
#endif
  sort_in_buckets(ctx, keys, positions, first_bit, end_bit);
}

}  // namespace ferrule::detail
