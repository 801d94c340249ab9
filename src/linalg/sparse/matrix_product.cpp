// Each row of the product is made in a hash table: once to count its columns, and once to sum.

#include "linalg/sparse/matrix_product.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/parallel/scan.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/block_product.hpp"
#include "linalg/sparse/column_tables.hpp"
#include "linalg/sparse/extended_rows.hpp"
#include "linalg/sparse/row_collector.hpp"

namespace ferrule::detail {
namespace {

constexpr Index too_long = -1;

struct Patterns {
  PatternView left;
  Span<const std::uint8_t> kept;
  PatternView right;
  Index below;  // the right factor's rows before this rank's own

  FERRULE_INLINE bool keeps(Index entry) const { return kept.empty() || kept[entry] != 0; }
  FERRULE_INLINE Index inner(Index entry) const { return below + left.columns[entry]; }

  // Where the right factor's row begins that a later entry will need.
  FERRULE_INLINE Index ahead_of(Index entry) const {
    constexpr Index distance = 8;
    return right.begin(inner(smaller(entry + distance, left.columns.size() - 1)));
  }

  // Calls add(factor(entry), k, true) for each entry of a row, and each entry k of the right factor
  // that it multiplies. The lanes share the latter, so each sum gets its terms in order, and one
  // that has none passes false. `fetch` asks for what `add` will read. Collective, as `add` may be.
  template <class Weigh, class Fetch, class Add>
  FERRULE_INLINE void for_each_term(Lanes lanes, Index first, Index last, const Weigh& factor,
                                    const Fetch& fetch, const Add& add) const {
    struct Terms {
      Index begin;
      decltype(factor(first)) weight;
      std::uint32_t count;
    };
    for (; Lanes::in_any_row(first < last); first += lanes.count()) {
      const Index entry = first + lanes.own();
      Terms own{};
      if (entry < last && keeps(entry)) {
        own = {right.begin(inner(entry)), factor(entry),
               static_cast<std::uint32_t>(right.length(inner(entry)))};
        fetch(Lanes::are_parallel ? own.begin : ahead_of(entry));
      }
      for (int lane = 0; lane < lanes.count(); ++lane) {
        const Terms terms = lanes.from(lane, own);
        for (std::uint32_t k = lanes.own(); Lanes::in_any_row(k < terms.count); k += lanes.count())
          add(terms.weight, terms.begin + k, k < terms.count);
        Lanes::meet();
      }
    }
  }

  // A CPU's form of the same. Without sums it reads no values.
  template <class T, bool HasSums>
  FERRULE_FORCE_INLINE Index collect(Index row, RowCollector<T, HasSums>& collector,
                                     const T* left_values, const T* right_values) const {
    const auto terms_of = FERRULE_INLINED_LAMBDA(Index entry) {
      const Index begin = right.begin(inner(entry));
      const Index end = right.end(inner(entry));
      return typename RowCollector<T, HasSums>::Terms{begin, keeps(entry) ? end : begin,
                                                      HasSums ? left_values[entry] : T{0}};
    };
    return collector.collect(left.begin(row), left.end(row), right.columns, right_values, terms_of);
  }
};

auto patterns_of(const Pattern& left, const Array<std::uint8_t>* kept, const Pattern& right) {
  return bundle<Patterns>(left.view(), kept != nullptr ? read(*kept) : no_input<std::uint8_t>(),
                          right.view(), by_value(left.distribution ? left.distribution->below : 0));
}

struct CountTerms {
  using IsScalarCode = void;

  FERRULE_INLINE Index operator()(Index entry, Span<const Column> columns,
                                  const WithGhosts<Index>& lengths) const {
    return lengths[columns[entry]];
  }
};

template <class T>
FERRULE_INLINE void fetch_for_device(const T* address) {
  fetch_ahead(address);
  fetch_early(address);
}

// A kernel over rows with a loop of its own for a CPU.
template <class Kernel>
struct WithRuns : RowLanes::Shared<Kernel> {
  using VisitsRuns = void;

  template <class Emit, class... Arguments>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index count, Index& k, const Emit& emit,
                                      Arguments&&... arguments) const {
    typename Kernel::Collector collector;
    const auto visit = FERRULE_INLINED_LAMBDA(Index row, auto&&... spans) {
      if (!this->kernel.takes_short_row(row, collector, spans...)) (*this)(row, spans...);
    };
    for (k = 0; k < count; ++k) emit(k, visit, first + k, arguments...);
  }
};

struct CountColumns {
  using Collector = RowCollector<float, false>;
  bool is_retry;    // of the rows that were too long
  int shared_bits;  // or zero, for the rows' own tables

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const Patterns& factors,
                                 const SharedTables<float>& shared, Span<Index> lengths) const {
    const bool is_wanted = !is_retry || lengths[row] == too_long;
    if (!Lanes::in_any_row(is_wanted)) return;
    OwnTable<float, 4, false> own;
    auto table = shared.open_if(lanes, is_wanted && shared_bits > 0, shared_bits, own.open(lanes));
    table.clear(lanes);
    for_each_column(lanes, row, is_wanted, factors,
                    [&](Column column, bool exists) { table.slot_for(column, exists); });
    const Index count = lanes.join(table.is_full ? -(Index{1} << 40) : Index{table.found}, Plus{});
    if (is_wanted && lanes.is_first()) lengths[row] = larger(count, too_long);
  }

  FERRULE_FORCE_INLINE bool takes_short_row(Index row, Collector& collector, const Patterns factors,
                                            const SharedTables<float>& /*shared*/,
                                            Span<Index> lengths) const {
    if (is_retry) return false;
    const Index length = factors.collect<float>(row, collector, nullptr, nullptr);
    collector.clear();
    lengths[row] = length > Collector::most_columns ? too_long : length;
    return true;
  }

  // It takes a copy, which the compiler knows that no store changes.
  template <class Visit>
  static FERRULE_INLINE void for_each_column(Lanes lanes, Index row, bool is_wanted,
                                             const Patterns factors, const Visit& visit) {
    const Column* columns = factors.right.columns.data();
    factors.for_each_term(
        lanes, factors.left.begin(row), is_wanted ? factors.left.end(row) : 0,
        [](Index /*entry*/) { return 0; }, [&](Index k) { fetch_for_device(columns + k); },
        [&](int /*factor*/, Index k, bool exists) { visit(exists ? columns[k] : 0, exists); });
  }
};

constexpr int sum_lane_bits = 3;
constexpr int fewest_lanes = 4;

struct Tally {
  Index entries;
  Index uncounted;
  MatrixProduct::SharedSlots shared_slots;

  FERRULE_INLINE friend Tally operator+(const Tally& a, const Tally& b) {
    return {a.entries + b.entries, a.uncounted + b.uncounted, a.shared_slots + b.shared_slots};
  }
};

struct TallyRow {
  using IsScalarCode = void;

  FERRULE_INLINE Tally operator()(Index row, Span<const Index> lengths) const {
    const Index length = lengths[row];
    Tally tally{length, length == too_long ? 1 : 0, {}};
    if (fits(length, fewest_lanes << sum_lane_bits)) return tally;
    const Index slots = Index{1} << bits_for(length);
    FERRULE_UNROLL
    for (int k = 0; k < MatrixProduct::lane_choices; ++k)
      tally.shared_slots.of[k] = slots > fewest_lanes << (sum_lane_bits + k) ? slots : 0;
    return tally;
  }
};

template <class T>
struct SumRow {
  bool sorts;

  struct Values {
    Span<const T> left;
    Span<const T> right;
  };

  struct Result {
    PatternView pattern;       // with no columns, while they are yet to be written
    Span<Column> new_columns;  // empty once they are known
    Span<T> values;
  };

  using Collector = RowCollector<T, true>;

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const Patterns& factors,
                                 const Values& values, const SharedTables<T>& shared,
                                 const Result& result) const {
    const Index first = result.pattern.begin(row);
    const Index length = result.pattern.length(row);
    OwnTable<T, sum_lane_bits, true> own;
    auto table = own.open(lanes);
    if (!shared.columns.empty())
      table = shared.open_if(lanes, !fits(length, table.size()), bits_for(length), table);
    table.clear(lanes);
    add_terms(lanes, row, factors, values, table, table.sums);
    if (result.new_columns.empty()) {
      for (Index k = lanes.own(); Lanes::in_any_row(k < length); k += lanes.count()) {
        const auto slot =
            table.slot_for(k < length ? result.pattern.columns[first + k] : 0, k < length);
        if (k < length) result.values[first + k] = table.sums[slot];
      }
    } else {
      table.compact(lanes);
      if (sorts) table.sort(lanes, static_cast<std::uint32_t>(length));
      lanes.for_each(0, length, [&](Index k) {
        result.new_columns[first + k] = table.columns[k];
        result.values[first + k] = table.sums[k];
      });
    }
    Lanes::meet();
  }

  FERRULE_FORCE_INLINE bool takes_short_row(Index row, Collector& collector, const Patterns factors,
                                            const Values& values, const SharedTables<T>& /*shared*/,
                                            const Result& result) const {
    const Index first = result.pattern.begin(row);
    const Index length = result.pattern.length(row);
    if (length > Collector::most_columns) return false;
    factors.collect(row, collector, values.left.data(), values.right.data());
    T* sums = result.values.data() + first;
    if (result.new_columns.empty()) {
      for (Index k = 0; k < length; ++k)
        sums[k] = collector.sum_in(result.pattern.columns[first + k]);
      collector.clear();
    } else if (sorts) {
      collector.move_in_order_to(result.new_columns.data() + first, sums);
    } else {
      collector.move_to(result.new_columns.data() + first, sums);
    }
    return true;
  }

  // It takes copies, which the compiler knows that no store changes.
  template <class Table>
  static FERRULE_INLINE void add_terms(Lanes lanes, Index row, const Patterns factors,
                                       const Values values, Table table, T* sums) {
    const Column* columns = factors.right.columns.data();
    const T* entries = values.right.data();
    factors.for_each_term(
        lanes, factors.left.begin(row), factors.left.end(row),
        [&](Index entry) { return values.left[entry]; },
        [&](Index k) {
          fetch_for_device(columns + k);
          fetch_for_device(entries + k);
        },
        [&](T factor, Index k, bool exists) {
          const T term = exists ? factor * entries[k] : T{0};
          const auto slot = table.slot_for(exists ? columns[k] : 0, exists);
          if (exists) sums[slot] += term;
        });
  }
};

Index mean_length(const Pattern& pattern) {
  return detail::mean_length(pattern.nnz(), pattern.rows);
}

// Enough for most rows of the right factor at once.
Index lanes_for_terms(const Pattern& right) {
  return larger<Index>(fewest_lanes, 3 * mean_length(right) / 4);
}

// Its columns are yet to be written.
std::shared_ptr<Pattern> count_rows(Context& ctx, const Pattern& left,
                                    const Array<std::uint8_t>* kept, const Pattern& right,
                                    MatrixProduct::SharedSlots& slots_for_sums) {
  Array<Index> offsets(left.rows + 1);
  Tally found{};
  const auto count = [&](const RowLanes& rows, CountColumns kernel) {
    Array<Column> slots(kernel.shared_bits > 0 ? found.uncounted << kernel.shared_bits : 0);
    Scalar<Index> slots_taken;
    for_each(ctx, rows.range("matrix product: count"), patterns_of(left, kept, right),
             bundle<SharedTables<float>>(write(slots), no_output<float>(), update(slots_taken)),
             update(offsets), WithRuns<CountColumns>{rows.share(kernel)});
    found = sum(ctx, {left.rows, "matrix product: tally"}, read(offsets), TallyRow{});
  };
  const Index terms = mean_length(left) * mean_length(right);
  const RowLanes few(ctx, left.rows, larger(lanes_for_terms(right), terms / 32), Lanes::most);
  const RowLanes most(ctx, left.rows, Lanes::most);
  count(few, {false, 0});
  if (found.uncounted > 0 && few.lanes() < most.lanes()) count(most, {true, 0});
  for (int bits = 11; found.uncounted > 0; bits = smaller(bits + 2, 31)) count(most, {true, bits});
  slots_for_sums = found.shared_slots;
  exclusive_scan(ctx, Reduction{Index{0}, Plus{}}, offsets, offsets);
  return std::make_shared<Pattern>(
      Pattern{left.rows, right.cols, std::move(offsets), Array<Column>(found.entries)});
}

}  // namespace

Index count_terms(Context& ctx, const Pattern& left, const Pattern& right) {
  GhostFetcher<Index> fetch(left);
  const Array<Index> lengths = row_lengths(ctx, right);
  const Index own = sum(ctx, {left.nnz(), "matrix product: terms"}, read(left.columns),
                        fetch(ctx, lengths), CountTerms{});
  return sum_over(group_of(row_layout(left)), {own})[0];
}

template <class T>
Vector<T> MatrixProduct::sum_entries(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                                     std::shared_ptr<Pattern>& fresh) {
  if (!pattern_) fresh = count_rows(ctx, left.pattern, left.kept, right.pattern, shared_slots_);
  const Pattern& pattern = fresh ? *fresh : *pattern_;
  // The fewest lanes whose own tables hold nearly all rows, and are mostly no more than half full.
  const Index least =
      larger(lanes_for_terms(right.pattern), 2 * mean_length(pattern) >> sum_lane_bits);
  int choice = runs_gpu_kernels(ctx) ? 0 : lane_choices - 1;
  while (choice + 1 < lane_choices &&
         (fewest_lanes << choice < least || shared_slots_.of[choice] > pattern.nnz() / 8)) {
    ++choice;
  }
  const RowLanes rows(ctx, pattern.rows, fewest_lanes << choice, Lanes::most);
  Vector<T> values(pattern.nnz());
  Array<Column> columns(shared_slots_.of[choice]);
  Array<T> sums(columns.size());
  Scalar<Index> slots_taken;
  // A distributed pattern numbers only the ghosts that it uses, so its columns are found again.
  const bool finds_columns = fresh || (extended_ && order_ == Columns::ascending);
  Array<Column> unwanted(finds_columns && !fresh ? pattern.nnz() : 0);
  for_each(ctx, rows.range("matrix product: sum"),
           patterns_of(left.pattern, left.kept, right.pattern),
           bundle<typename SumRow<T>::Values>(read(left.values), read(right.values)),
           bundle<SharedTables<T>>(write(columns), write(sums), update(slots_taken)),
           bundle<typename SumRow<T>::Result>(
               bundle<PatternView>(read(pattern.offsets),
                                   finds_columns ? no_input<Column>() : read(pattern.columns)),
               write(fresh ? fresh->columns : unwanted), write(values)),
           WithRuns<SumRow<T>>{rows.share(SumRow<T>{order_ == Columns::ascending})});
  return values;
}

template <class T>
Vector<T> MatrixProduct::multiply(Context& ctx, const Factor<T>& left, const Factor<T>& right) {
  if (!pattern_ && left.pattern.distribution)
    extended_ = std::make_shared<ExtendedRows>(ctx, left.pattern, right.pattern);
  const Array<T> extended_values = extended_ ? extended_->values(ctx, right.values) : Array<T>();
  const Factor<T> rows = extended_ ? Factor<T>{extended_->pattern(), extended_values} : right;

  std::shared_ptr<Pattern> fresh;
  if (!pattern_ && blocks_.has_blocks()) {
    const auto made = std::make_shared<BlockProduct>(ctx, left.pattern, rows.pattern, blocks_);
    fresh = made->make_pattern(ctx);
    by_blocks_ = made;
  }
  Vector<T> values = by_blocks_ ? by_blocks_->multiply(ctx, left, rows, fresh ? *fresh : *pattern_)
                                : sum_entries(ctx, left, rows, fresh);
  if (!fresh) return values;
  if (extended_ && order_ == Columns::ascending) {
    distribute_numbered(ctx, extended_->distribution(), *fresh);
  } else if (extended_) {
    fresh->distribution = std::make_shared<Distribution>(extended_->distribution());
  }
  pattern_ = fresh;
  return values;
}

#define INSTANTIATE(T) \
  template Vector<T> MatrixProduct::multiply(Context&, const Factor<T>&, const Factor<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
