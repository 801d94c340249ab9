#include "linalg/sparse/triplet_plan.hpp"

#include <ferrule/parallel/reduce.hpp>
#include <ferrule/parallel/scan.hpp>

#include "linalg/number_types.hpp"
#include "parallel/exchange.hpp"

namespace ferrule::detail {
namespace {

struct KeyOrder {
  SortPosition descents;
  SortPosition repeats;
  // Of the column, and of the smaller index, which is the column of a mirrored lower triangle.
  SortPosition column_descents;
  SortPosition corner_descents;

  FERRULE_INLINE friend KeyOrder operator+(KeyOrder a, KeyOrder b) {
    return {a.descents + b.descents, a.repeats + b.repeats, a.column_descents + b.column_descents,
            a.corner_descents + b.corner_descents};
  }
};

struct CompareWithPrevious {
  PlaceCode code;

  FERRULE_INLINE Index corner(SortKey key) const {
    return smaller<Index>(code.row(key), code.column(key));
  }

  FERRULE_INLINE KeyOrder operator()(Index k, Span<const SortKey> keys) const {
    const SortKey before = keys[k];
    const SortKey key = keys[k + 1];
    return {key < before, key == before, code.column(key) < code.column(before),
            corner(key) < corner(before)};
  }
};

FERRULE_INLINE bool starts_entry(Span<const SortKey> keys, Index k) {
  return k == 0 || k == keys.size() || keys[k] != keys[k - 1];
}

struct MarkEntries {
  FERRULE_INLINE void operator()(Index k, Span<const SortKey> keys,
                                 Span<SortPosition> marks) const {
    marks[k] = starts_entry(keys, k) ? 1 : 0;
  }
};

// With no repeats `entry_of` is empty, and key k is entry k.
struct WriteEntries {
  using IsScalarCode = void;
  PlaceCode code;

  FERRULE_INLINE void operator()(Index k, Span<const SortKey> keys,
                                 Span<const SortPosition> entry_of, Span<Column> columns,
                                 Span<SortPosition> starts) const {
    if (!starts_entry(keys, k)) return;
    const Index entry = entry_of.empty() ? k : entry_of[k];
    if (k < keys.size()) columns[entry] = code.column(keys[k]);
    if (!starts.empty()) starts[entry] = static_cast<SortPosition>(k);
  }
};

// After an item's first row, each search starts from the row before.
struct FindRows {
  using IsScalarCode = void;
  static constexpr Index rows_per_item = 16;
  PlaceCode code;

  FERRULE_INLINE void operator()(Index item, Span<const SortKey> keys,
                                 Span<const SortPosition> entry_of, Span<Index> offsets) const {
    const Index first = item * rows_per_item;
    Index k = lower_bound(keys, 0, keys.size(), code.key(first, 0));
    for (Index row = first; row < smaller(offsets.size(), first + rows_per_item); ++row) {
      const SortKey start = code.key(row, 0);
      Index step = 8;
      for (; k + step < keys.size() && keys[k + step] < start; step *= 2) k += step;
      k = lower_bound(keys, k, smaller(keys.size(), k + step), start);
      offsets[row] = entry_of.empty() ? k : entry_of[k];
    }
  }
};

template <class T>
struct SumContributions {
  using IsScalarCode = void;
  bool conjugate;

  FERRULE_INLINE void operator()(Index entry, Span<const SortPosition> order,
                                 Span<const SortPosition> starts, Span<const T> contributions,
                                 Span<T> values) const {
    const Index first = starts.empty() ? entry : starts[entry];
    const Index last = starts.empty() ? entry + 1 : starts[entry + 1];
    T total = contributions[order.empty() ? first : order[first]];
    for (Index k = first + 1; k < last; ++k) total += contributions[order.empty() ? k : order[k]];
    values[entry] = conjugate ? conj(total) : total;
  }
};

}  // namespace

std::shared_ptr<TripletPlan> plan_from_keys(Context& ctx, Index rows, Index cols,
                                            Array<SortKey> keys) {
  const Index count = keys.size();
  require_sortable(count);
  const PlaceCode code(cols);
  auto plan = std::make_shared<TripletPlan>();
  plan->contributions = count;
  const auto measure = [&] {
    return sum(ctx, {larger<Index>(count - 1, 0), "assembly: order"}, read(keys),
               CompareWithPrevious{code});
  };
  KeyOrder order = measure();
  // Files and transposes come column by column, so that sorting by row alone is often enough.
  const int key_bits = code.column_bits + PlaceCode(rows).column_bits;
  for (const int first_bit : {code.column_bits, 0}) {
    if (order.descents == 0) break;
    if (first_bit > 0 && order.column_descents > 0 && order.corner_descents > 0) continue;
    if (plan->order.empty()) plan->order = make_positions(ctx, count);
    radix_sort(ctx, keys, plan->order, first_bit, key_bits);
    order = measure();
  }

  const Index nnz = count - order.repeats;
  Array<SortPosition> entry_of;
  if (order.repeats > 0) {
    entry_of = Array<SortPosition>(count + 1);
    plan->starts = Array<SortPosition>(nnz + 1);
    for_each(ctx, {count + 1, "assembly: mark"}, read(keys), write(entry_of), MarkEntries{});
    exclusive_scan(ctx, Reduction{SortPosition{0}, Plus{}}, entry_of, entry_of);
  }
  auto pattern =
      std::make_shared<Pattern>(Pattern{rows, cols, Array<Index>(rows + 1), Array<Column>(nnz)});
  for_each(ctx, {count + 1, "assembly: columns"}, read(keys), read(entry_of),
           write(pattern->columns), write(plan->starts), WriteEntries{code});
  for_each(ctx, {divide_up(rows + 1, FindRows::rows_per_item), "assembly: rows"}, read(keys),
           read(entry_of), write(pattern->offsets), FindRows{code});
  plan->pattern = std::move(pattern);
  return plan;
}

template <class T>
void gather_values(Context& ctx, const TripletPlan& plan, const Array<T>& contributions,
                   Vector<T>& values, bool conjugate) {
  require_size("a matrix's values", plan.contributions, contributions.size());
  require_distinct("assembly", {storage_of(contributions), storage_of(values)});
  TypedExchange<T> exchange(plan.route);
  for_each(ctx, {values.size(), "assembly: sum"}, read(plan.order), read(plan.starts),
           plan.route ? exchange.run(ctx, contributions) : read(contributions), write(values),
           SumContributions<T>{conjugate});
}

#define INSTANTIATE(T) \
  template void gather_values(Context&, const TripletPlan&, const Array<T>&, Vector<T>&, bool);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
