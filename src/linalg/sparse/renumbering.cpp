// Clusters grow from seeds, all at once. That takes a few rounds, where Cuthill and McKee's order
// takes one for each step across the mesh. Larger clusters make the product no faster.

#include "linalg/sparse/renumbering.hpp"

#include <bit>
#include <ferrule/parallel/detail/gather.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/atomic.hpp>

#include "linalg/number_types.hpp"
#include "linalg/several_sums.hpp"
#include "parallel/lanes.hpp"

namespace ferrule::detail {
namespace {

constexpr Index rows_per_cluster = 64;
// A row's key is its cluster, and then the round in which it joined.
constexpr int round_bits = 4;
constexpr SortKey rounds = 12;

// Of the entries of some rows, those that read a line of x which the row above reads, and all.
struct CountSharedLines {
  using IsScalarCode = void;
  static constexpr Index most_entries = 32;
  static constexpr Column line = 16;
  Index step;

  FERRULE_INLINE Both<Index> operator()(Index sample, const PatternView& pattern) const {
    const Index row = 1 + sample * step;
    const Index count = smaller(pattern.length(row), most_entries);
    const Index above = smaller(pattern.length(row - 1), most_entries);
    Index shared = 0;
    for (Index k = 0; k < count; ++k) {
      const Column own = pattern.columns[pattern.begin(row) + k] / line;
      bool is_shared = false;
      for (Index other = 0; other < above; ++other)
        is_shared |= pattern.columns[pattern.begin(row - 1) + other] / line == own;
      shared += is_shared ? 1 : 0;
    }
    return {shared, count};
  }
};

double share_of_shared_lines(Context& ctx, const Pattern& pattern) {
  constexpr Index most_samples = 2048;
  const Index step = pattern.rows / most_samples | 1;
  const auto [shared, all] = sum(ctx, {(pattern.rows - 1) / step, "renumber: locality"},
                                 pattern.view(), CountSharedLines{step});
  return all > 0 ? static_cast<double>(shared) / static_cast<double>(all) : 1;
}

struct GrowClusters {
  using IsScalarCode = void;
  SortKey round;
  SortKey no_cluster;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<SortKey> keys) const {
    if (atomic_load(keys[row]) != no_cluster) return;
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry) {
      const SortKey key = atomic_load(keys[pattern.columns[entry]]);
      if (key % (1U << round_bits) >= round) continue;
      atomic_exchange(keys[row], key >> round_bits << round_bits | round);
      return;
    }
  }
};

struct Seed {
  SortKey no_cluster;

  FERRULE_INLINE void operator()(Index row, Span<SortKey> keys) const {
    keys[row] = row % rows_per_cluster == 0 ? row / rows_per_cluster << round_bits : no_cluster;
  }
};

Array<SortPosition> order_by_clusters(Context& ctx, const Pattern& pattern) {
  const int bits = round_bits + static_cast<int>(std::bit_width(static_cast<SortKey>(
                                    divide_up(pattern.rows, rows_per_cluster))));
  const SortKey no_cluster = (SortKey{1} << bits) - 1;
  Array<SortKey> keys(pattern.rows);
  for_each(ctx, {pattern.rows, "renumber: seeds"}, write(keys), Seed{no_cluster});
  for (SortKey round = 1; round <= rounds; ++round) {
    for_each(ctx, {pattern.rows, "renumber: clusters"}, pattern.view(), update(keys),
             GrowClusters{round, no_cluster});
  }
  Array<SortPosition> order = make_positions(ctx, pattern.rows);
  radix_sort(ctx, keys, order, 0, bits);
  return order;
}

struct NumberRow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const PatternView& pattern,
                                 Span<const SortPosition> order, Span<Column> numbers,
                                 Span<Index> lengths) const {
    numbers[order[k]] = static_cast<Column>(k);
    lengths[k] = pattern.length(order[k]);
  }
};

struct RowMoves {
  Span<const SortPosition> order;
  Span<const Index> old_offsets;
  Span<const Index> offsets;

  // Calls move(from, to) for each entry of the row with that new number.
  template <class Move>
  FERRULE_INLINE void for_each_entry(Index row, Lanes lanes, const Move& move) const {
    const Index shift = old_offsets[order[row]] - offsets[row];
    lanes.for_each(offsets[row], offsets[row + 1], [&](Index to) { move(to + shift, to); });
  }
};

auto moves_of(const Renumbering& renumbering, const Pattern& pattern) {
  return bundle<RowMoves>(read(renumbering.order), read(pattern.offsets),
                          read(renumbering.pattern.offsets));
}

struct MoveColumns {
  FERRULE_INLINE void operator()(Index row, Lanes lanes, const RowMoves& moves,
                                 Span<const Column> numbers, Span<const Column> old,
                                 Span<Column> columns) const {
    moves.for_each_entry(row, lanes,
                         [&](Index from, Index to) { columns[to] = numbers[old[from]]; });
  }
};

template <class T>
struct MoveValues {
  FERRULE_INLINE void operator()(Index row, Lanes lanes, const RowMoves& moves, Span<const T> old,
                                 Span<T> values) const {
    moves.for_each_entry(row, lanes, [&](Index from, Index to) { values[to] = old[from]; });
  }
};

}  // namespace

std::optional<Renumbering> renumber_for_locality(Context& ctx, const Pattern& pattern) {
  constexpr double least_share = 0.25;
  if (pattern.rows < 2 || share_of_shared_lines(ctx, pattern) >= least_share) return std::nullopt;
  Renumbering made{
      order_by_clusters(ctx, pattern),
      {pattern.rows, pattern.cols, Array<Index>(pattern.rows + 1), Array<Column>(pattern.nnz())}};
  Array<Column> numbers(pattern.rows);
  for_each(ctx, {pattern.rows, "renumber: rows"}, pattern.view(), read(made.order), write(numbers),
           update(made.pattern.offsets), NumberRow{});
  lengths_to_offsets(ctx, made.pattern.offsets);
  const auto rows = RowLanes::with_entries(ctx, pattern.rows, pattern.nnz());
  for_each(ctx, rows.range("renumber: columns"), moves_of(made, pattern), read(numbers),
           read(pattern.columns), write(made.pattern.columns), rows.share(MoveColumns{}));
  if (share_of_shared_lines(ctx, made.pattern) < 2 * least_share) return std::nullopt;
  return made;
}

template <class T>
void renumber_values(Context& ctx, const Renumbering& renumbering, const Pattern& pattern,
                     const Array<T>& values, Array<T>& renumbered) {
  const auto rows = RowLanes::with_entries(ctx, pattern.rows, pattern.nnz());
  for_each(ctx, rows.range("renumber: values"), moves_of(renumbering, pattern), read(values),
           write(renumbered), rows.share(MoveValues<T>{}));
}

template <class T>
void renumber_elements(Context& ctx, const Renumbering& renumbering, const Array<T>& x,
                       const Access<T>& renumbered) {
  for_each(ctx, {x.size(), "product: renumber"}, read(renumbering.order), read(x), renumbered,
           Gather<T, SortPosition>{});
}

#define INSTANTIATE(T)                                                                         \
  template void renumber_values(Context&, const Renumbering&, const Pattern&, const Array<T>&, \
                                Array<T>&);                                                    \
  template void renumber_elements(Context&, const Renumbering&, const Array<T>&, const Access<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
