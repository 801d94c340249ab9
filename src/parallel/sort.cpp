#include <ferrule/parallel/scan.hpp>
#include <ferrule/parallel/sort.hpp>
#include <string>

#include "backend/gpu/radix_sort.hpp"

namespace ferrule::detail {
namespace {

constexpr int most_digit_bits = 11;
// One item sorts this many keys, so that its counts are few beside them.
constexpr Index chunk_size = Index{1} << 17;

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

// The counts lie digit by digit, so that their scan gives each chunk's place for each digit.
struct CountDigits {
  using IsScalarCode = void;
  Digit digit;
  Index chunks;

  FERRULE_INLINE void operator()(Index chunk, Span<const SortKey> keys,
                                 Span<SortPosition> counts) const {
    SortPosition found[1 << most_digit_bits] = {};
    const Index end = smaller(keys.size(), (chunk + 1) * chunk_size);
    for (Index i = chunk * chunk_size; i < end; ++i) ++found[digit.of(keys[i])];
    for (int d = 0; d < digit.values; ++d) counts[d * chunks + chunk] = found[d];
  }
};

struct Scatter {
  using IsScalarCode = void;
  Digit digit;
  Index chunks;

  FERRULE_INLINE void operator()(Index chunk, Span<const SortPosition> starts,
                                 Span<const SortKey> keys, Span<const SortPosition> positions,
                                 Span<SortKey> keys_out, Span<SortPosition> positions_out) const {
    SortPosition next[1 << most_digit_bits];
    for (int d = 0; d < digit.values; ++d) next[d] = starts[d * chunks + chunk];
    const Index end = smaller(keys.size(), (chunk + 1) * chunk_size);
    for (Index i = chunk * chunk_size; i < end; ++i) {
      const SortPosition place = next[digit.of(keys[i])]++;
      keys_out[place] = keys[i];
      positions_out[place] = positions[i];
    }
  }
};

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
  Array<SortKey> keys_out(keys.size());
  Array<SortPosition> positions_out(keys.size());
#if FERRULE_GPU_COMPILER
  if (runs_gpu_kernels(ctx)) {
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
  const Index chunks = divide_up(keys.size(), chunk_size);
  for (Index passes = divide_up(end_bit - first_bit, most_digit_bits); passes > 0; --passes) {
    const auto bits = static_cast<int>(divide_up(end_bit - first_bit, passes));
    const Digit digit{first_bit, 1 << bits};
    Array<SortPosition> starts(digit.values * chunks);
    for_each(ctx, {chunks, "sort: count"}, read(keys), write(starts), CountDigits{digit, chunks});
    exclusive_scan(ctx, Reduction{SortPosition{0}, Plus{}}, starts, starts);
    for_each(ctx, {chunks, "sort: scatter"}, read(starts), read(keys), read(positions),
             write(keys_out), write(positions_out), Scatter{digit, chunks});
    std::swap(keys, keys_out);
    std::swap(positions, positions_out);
    first_bit += bits;
  }
}

}  // namespace ferrule::detail
