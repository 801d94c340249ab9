#include "linalg/sparse/pattern.hpp"

#include <ferrule/parallel/reduce.hpp>
#include <ferrule/parallel/scan.hpp>
#include <string>

#include "linalg/sparse/indices.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::detail {
namespace {

// What one pass finds in a user's indices.
struct Findings {
  Index first_fault = no_index;
  Index descents = 0;

  FERRULE_INLINE friend Findings operator+(Findings a, Findings b) {
    return {smaller(a.first_fault, b.first_fault), a.descents + b.descents};
  }
};

FERRULE_INLINE bool is_within(Index index, Index count) { return index >= 0 && index < count; }

struct CopyColumns {
  Index cols;

  FERRULE_INLINE Findings operator()(Index k, const Indices& given, Span<Column> columns) const {
    columns[k] = static_cast<Column>(given[k]);
    return {is_within(given[k], cols) ? no_index : k, k > 0 && given[k] <= given[k - 1] ? 1 : 0};
  }
};

// Counts the descents that fall between two rows, and so are no disorder.
struct CopyOffsets {
  using IsScalarCode = void;
  FERRULE_INLINE Findings operator()(Index row, const Indices& given, Span<const Column> columns,
                                     Span<Index> offsets) const {
    const Index start = offsets[row] = given[row];
    const bool is_last = row + 1 == offsets.size();
    const Index next = is_last ? columns.size() : given[row + 1];
    if (start < 0 || start > next || next > columns.size() || (row == 0 && start != 0) ||
        (is_last && start != next)) {
      return {row, 0};
    }
    return {no_index, start > 0 && start < next && columns[start] <= columns[start - 1] ? 1 : 0};
  }
};

struct EncodeTriplets {
  using IsScalarCode = void;
  PlaceCode code;
  Index rows;
  Index cols;

  FERRULE_INLINE Findings operator()(Index k, const Indices& row, const Indices& column,
                                     Span<SortKey> keys) const {
    keys[k] = code.key(row[k], column[k]);
    return {is_within(row[k], rows) && is_within(column[k], cols) ? no_index : k, 0};
  }
};

struct EncodeEntries {
  using IsScalarCode = void;
  using VisitsRuns = void;
  PlaceCode code;
  bool transpose;

  static constexpr Index entries_per_item = 8;  // which share one search for their row

  FERRULE_INLINE void operator()(Index item, const PatternView& pattern, Span<SortKey> keys) const {
    Index row = pattern.row_of(item * entries_per_item);
    encode(item, row, pattern, keys);
  }

  // On a CPU, all the items of a run share it.
  template <class Emit>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index count, Index& k, const Emit& emit,
                                      const PatternView& pattern, Span<SortKey> keys) const {
    Index row = pattern.row_of(first * entries_per_item);
    for (k = 0; k < count; ++k) emit(k, [&] { encode(first + k, row, pattern, keys); });
  }

  // The row is that of the item's first entry or of the one before, and then that of its last.
  FERRULE_INLINE void encode(Index item, Index& row, const PatternView& pattern,
                             Span<SortKey> keys) const {
    const Index first = item * entries_per_item;
    for (Index entry = first; entry < smaller(keys.size(), first + entries_per_item); ++entry) {
      if (entry == pattern.end(row))
        row = entry < pattern.end(row + 1) ? row + 1 : pattern.row_of(entry);
      const Index column = pattern.columns[entry];
      keys[entry] = transpose ? code.key(column, row) : code.key(row, column);
    }
  }
};

struct LastElement {
  using IsScalarCode = void;

  FERRULE_INLINE Index operator()(Index /*i*/, Span<const Index> values) const {
    return values[values.size() - 1];
  }
};

void require_dimensions(Index rows, Index cols) {
  if (is_within(rows, max_dimension + 1) && is_within(cols, max_dimension + 1)) return;
  throw UsageError("a matrix cannot be " + std::to_string(rows) + " by " + std::to_string(cols) +
                   "; each side is from 0 to " + std::to_string(max_dimension));
}

void require_no_fault(const Findings& findings, const char* what, const char* fault) {
  if (findings.first_fault == no_index) return;
  throw UsageError(what + (" " + std::to_string(findings.first_fault)) + " " + fault);
}

std::shared_ptr<const TripletPlan> plan_entries(Context& ctx, const Pattern& pattern,
                                                bool transpose) {
  const Index rows = transpose ? pattern.cols : pattern.rows;
  const Index cols = transpose ? pattern.rows : pattern.cols;
  Array<SortKey> keys(pattern.nnz());
  for_each(ctx, {divide_up(pattern.nnz(), EncodeEntries::entries_per_item), "assembly: keys"},
           pattern.view(), write(keys), EncodeEntries{PlaceCode(cols), transpose});
  return plan_from_keys(ctx, rows, cols, std::move(keys));
}

}  // namespace

Index lengths_to_offsets(Context& ctx, Array<Index>& lengths) {
  exclusive_scan(ctx, Reduction{Index{0}, Plus{}}, lengths, lengths);
  return sum(ctx, {1, "offsets: total"}, read(lengths), LastElement{});
}

std::shared_ptr<Pattern> pattern_from_csr(Context& ctx, Index rows, Index cols,
                                          IndexArray row_offsets, IndexArray columns,
                                          std::shared_ptr<const TripletPlan>& plan) {
  require_dimensions(rows, cols);
  require_size("from_csr: row offsets", rows + 1, row_offsets.size());
  auto pattern = std::make_shared<Pattern>(
      Pattern{rows, cols, Array<Index>(rows + 1), Array<Column>(columns.size())});
  const Findings in_columns =
      sum(ctx, {columns.size(), "from_csr: columns"}, Indices::argument(columns),
          write(pattern->columns), CopyColumns{cols});
  require_no_fault(in_columns, "from_csr: the column of entry", "is outside the matrix");
  const Findings in_offsets =
      sum(ctx, {rows + 1, "from_csr: offsets"}, Indices::argument(row_offsets),
          read(pattern->columns), write(pattern->offsets), CopyOffsets{});
  require_no_fault(in_offsets, "from_csr: the offsets of row",
                   "are wrong: they must rise from 0 to the number of entries");
  if (in_columns.descents == in_offsets.descents) return pattern;
  plan = plan_entries(ctx, *pattern, false);
  return plan->pattern;
}

std::shared_ptr<TripletPlan> plan_triplets(Context& ctx, Index rows, Index cols,
                                           IndexArray row_indices, IndexArray column_indices) {
  require_dimensions(rows, cols);
  require_size("a matrix's column indices", row_indices.size(), column_indices.size());
  require_sortable(row_indices.size());
  Array<SortKey> keys(row_indices.size());
  const Findings findings = sum(ctx, {keys.size(), "assembly: keys"},
                                Indices::argument(row_indices), Indices::argument(column_indices),
                                write(keys), EncodeTriplets{PlaceCode(cols), rows, cols});
  require_no_fault(findings, "triplet", "is outside the matrix");
  return plan_from_keys(ctx, rows, cols, std::move(keys));
}

std::shared_ptr<const TripletPlan> plan_transpose(Context& ctx, const Pattern& pattern) {
  return plan_entries(ctx, pattern, true);
}

}  // namespace ferrule::detail
