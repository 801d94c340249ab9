// Each row of the product is made in a hash table: once to count its columns, and once to sum. The
// host mostly has a quicker way.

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
#include "linalg/sparse/product_on_host.hpp"

namespace ferrule::detail {
namespace {

constexpr Index too_long = -1;

// Calls add(factor(entry), k, true) for each entry of a row, and each entry k of the right factor
// that it multiplies. The lanes share the latter, so each sum gets its terms in order, and one that
// has none passes false. `fetch` asks for what `add` will read. Collective, as `add` may be.
template <class Weigh, class Fetch, class Add>
FERRULE_INLINE void for_each_term(const FactorPatterns& factors, Lanes lanes, Index first,
                                  Index last, const Weigh& factor, const Fetch& fetch,
                                  const Add& add) {
  struct Terms {
    Index begin;
    decltype(factor(first)) weight;
    std::uint32_t count;
  };
  for (; Lanes::in_any_row(first < last); first += lanes.count()) {
    const Index entry = first + lanes.own();
    Terms own{};
    if (entry < last && factors.keeps(entry)) {
      own = {factors.right.begin(factors.inner(entry)), factor(entry),
             static_cast<std::uint32_t>(factors.right.length(factors.inner(entry)))};
      fetch(own.begin);
    }
    for (int lane = 0; lane < lanes.count(); ++lane) {
      const Terms terms = lanes.from(lane, own);
      for (std::uint32_t k = lanes.own(); Lanes::in_any_row(k < terms.count); k += lanes.count())
        add(terms.weight, terms.begin + k, k < terms.count);
      Lanes::meet();
    }
  }
}

struct CountTerms {
  using IsScalarCode = void;

  FERRULE_INLINE Index operator()(Index entry, Span<const Column> columns,
                                  const WithGhosts<Index>& lengths) const {
    return lengths[columns[entry]];
  }
};

struct CountColumns {
  bool is_retry;    // of the rows that were too long
  int shared_bits;  // or zero, for the rows' own tables

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const FactorPatterns& factors,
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

  // It takes a copy, which the compiler knows that no store changes.
  template <class Visit>
  static FERRULE_INLINE void for_each_column(Lanes lanes, Index row, bool is_wanted,
                                             const FactorPatterns factors, const Visit& visit) {
    const Column* columns = factors.right.columns.data();
    for_each_term(
        factors, lanes, factors.left.begin(row), is_wanted ? factors.left.end(row) : 0,
        [](Index /*entry*/) { return 0; }, [&](Index k) { fetch_early(columns + k); },
        [&](int /*factor*/, Index k, bool exists) { visit(exists ? columns[k] : 0, exists); });
  }
};

constexpr int sum_lane_bits = 3;
constexpr int fewest_lanes = 4;

struct RowTally {
  Index entries;
  Index uncounted;
  MatrixProduct::SharedSlots shared_slots;

  FERRULE_INLINE friend RowTally operator+(const RowTally& a, const RowTally& b) {
    return {a.entries + b.entries, a.uncounted + b.uncounted, a.shared_slots + b.shared_slots};
  }
};

struct TallyRow {
  using IsScalarCode = void;

  FERRULE_INLINE RowTally operator()(Index row, Span<const Index> lengths) const {
    const Index length = lengths[row];
    RowTally tally{length, length == too_long ? 1 : 0, {}};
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

  struct Result {
    PatternView pattern;       // with no columns, while they are yet to be written
    Span<Column> new_columns;  // empty once they are known
    Span<T> values;
  };

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const FactorPatterns& factors,
                                 const FactorValues<T>& values, const SharedTables<T>& shared,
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

  // It takes copies, which the compiler knows that no store changes.
  template <class Table>
  static FERRULE_INLINE void add_terms(Lanes lanes, Index row, const FactorPatterns factors,
                                       const FactorValues<T> values, Table table, T* sums) {
    const Column* columns = factors.right.columns.data();
    const T* entries = values.right.data();
    for_each_term(
        factors, lanes, factors.left.begin(row), factors.left.end(row),
        [&](Index entry) { return values.left[entry]; },
        [&](Index k) {
          fetch_early(columns + k);
          fetch_early(entries + k);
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

RowTally tally_rows(Context& ctx, const Array<Index>& lengths) {
  return sum(ctx, {lengths.size() - 1, "matrix product: tally"}, read(lengths), TallyRow{});
}

template <class Patterns>
RowTally count_rows(Context& ctx, const Pattern& left, const Pattern& right,
                    const Patterns& factors, Array<Index>& lengths) {
  RowTally found{};
  const auto count = [&](const RowLanes& rows, CountColumns kernel) {
    Array<Column> slots(kernel.shared_bits > 0 ? found.uncounted << kernel.shared_bits : 0);
    Scalar<Index> slots_taken;
    for_each(ctx, rows.range("matrix product: count"), factors,
             bundle<SharedTables<float>>(write(slots), no_output<float>(), update(slots_taken)),
             update(lengths), rows.share(kernel));
    found = tally_rows(ctx, lengths);
  };
  const Index terms = mean_length(left) * mean_length(right);
  const RowLanes few(ctx, left.rows, larger(lanes_for_terms(right), terms / 32), Lanes::most);
  const RowLanes most(ctx, left.rows, Lanes::most);
  count(few, {false, 0});
  if (found.uncounted > 0 && few.lanes() < most.lanes()) count(most, {true, 0});
  for (int bits = 11; found.uncounted > 0; bits = smaller(bits + 2, 31)) count(most, {true, bits});
  return found;
}

std::shared_ptr<Pattern> pattern_from(Context& ctx, Index cols, Array<Index> lengths,
                                      Array<Column> columns) {
  exclusive_scan(ctx, Reduction{Index{0}, Plus{}}, lengths, lengths);
  const Index rows = lengths.size() - 1;
  return std::make_shared<Pattern>(Pattern{rows, cols, std::move(lengths), std::move(columns)});
}

}  // namespace

Index count_terms(Context& ctx, const Pattern& left, const Pattern& right) {
  GhostFetcher<Index> fetch(left);
  const Array<Index> lengths = row_lengths(ctx, right);
  const Index own = sum(ctx, {left.nnz(), "matrix product: terms"}, read(left.columns),
                        fetch(ctx, lengths), CountTerms{});
  return sum_over(group_of(row_layout(left)), {own})[0];
}

// A distributed pattern numbers only the ghosts that it uses, so its columns are found again.
bool MatrixProduct::finds_columns() const {
  return !pattern_ || (extended_ && order_ == Columns::ascending);
}

template <class T>
Vector<T> MatrixProduct::sum_on_host(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                                     std::shared_ptr<Pattern>& fresh) {
  if (!finds_columns()) return sum_product_on_host(ctx, left, right, *pattern_);
  Array<Index> lengths(left.pattern.rows + 1);
  ProductEntries<T> found =
      find_product_on_host(ctx, left, right, order_ == Columns::ascending, lengths);
  if (!pattern_) {
    // New values may come on another device.
    shared_slots_ = tally_rows(ctx, lengths).shared_slots;
    fresh = pattern_from(ctx, right.pattern.cols, std::move(lengths), std::move(found.columns));
  }
  return std::move(found.values);
}

template <class T>
Vector<T> MatrixProduct::sum_entries(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                                     std::shared_ptr<Pattern>& fresh) {
  if (suits_product_on_host(ctx, left.pattern, right.pattern))
    return sum_on_host(ctx, left, right, fresh);
  if (!pattern_) {
    Array<Index> lengths(left.pattern.rows + 1);
    const RowTally found =
        count_rows(ctx, left.pattern, right.pattern, patterns_of(left, right), lengths);
    shared_slots_ = found.shared_slots;
    fresh = pattern_from(ctx, right.pattern.cols, std::move(lengths), Array<Column>(found.entries));
  }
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
  Array<Column> unwanted(finds_columns() && !fresh ? pattern.nnz() : 0);
  for_each(ctx, rows.range("matrix product: sum"), patterns_of(left, right), values_of(left, right),
           bundle<SharedTables<T>>(write(columns), write(sums), update(slots_taken)),
           bundle<typename SumRow<T>::Result>(
               bundle<PatternView>(read(pattern.offsets),
                                   finds_columns() ? no_input<Column>() : read(pattern.columns)),
               write(fresh ? fresh->columns : unwanted), write(values)),
           rows.share(SumRow<T>{order_ == Columns::ascending}));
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
