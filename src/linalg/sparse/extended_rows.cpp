#include "linalg/sparse/extended_rows.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <numeric>

#include "linalg/number_types.hpp"
#include "linalg/several_sums.hpp"

namespace ferrule::detail {
namespace {

struct MeasureRow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<Index> lengths) const {
    lengths[row] = pattern.length(row);
  }
};

struct LocateRow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const PatternView& pattern,
                                 Span<const Route::Position> rows,
                                 Span<Both<Index>> entries) const {
    entries[k] = {pattern.begin(rows[k]), pattern.end(rows[k])};
  }
};

template <class T>
struct Concatenate {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const WithGhosts<T>& parts, Span<T> whole) const {
    whole[k] = parts(k);
  }
};

struct NumberColumn {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const WithGhosts<Index>& global,
                                 const ColumnNumbering& numbering, Span<Column> columns) const {
    columns[k] = numbering.local(global(k));
  }
};

}  // namespace

Array<Index> row_lengths(Context& ctx, const Pattern& pattern) {
  Array<Index> lengths(pattern.rows);
  for_each(ctx, {pattern.rows, "row lengths"}, pattern.view(), write(lengths), MeasureRow{});
  return lengths;
}

ExtendedRows::ExtendedRows(Context& ctx, const Pattern& left, const Pattern& right)
    : distribution_{row_layout(left), column_layout(right)} {
  const Distribution& inner = *left.distribution;
  const Array<Index> own_lengths = row_lengths(ctx, right);
  const Array<Index> ghost_lengths = send_along(ctx, inner.route, own_lengths);
  Array<Both<Index>> sent(inner.route->sent.size());
  for_each(ctx, {sent.size(), "remote rows: locate"}, right.view(), read(inner.route->sent),
           write(sent), LocateRow{});
  const std::vector<Index> lengths = ghost_lengths.to_host();
  std::vector<Interval> runs;
  runs.reserve(sent.size());
  for (const auto [begin, end] : sent.to_host()) runs.emplace_back(begin, end);
  route_ = route_for_runs(*inner.route, runs, lengths);
  entries_below_ = std::reduce(lengths.begin(), lengths.begin() + inner.below);

  pattern_.rows = inner.width();
  pattern_.cols = right.cols;
  pattern_.offsets = Array<Index>(pattern_.rows + 1);
  for_each(ctx, {pattern_.rows, "remote rows: lengths"},
           with_ghosts(own_lengths, read(ghost_lengths), inner.below), update(pattern_.offsets),
           Concatenate<Index>{});
  pattern_.columns = Array<Column>(lengths_to_offsets(ctx, pattern_.offsets));

  const Array<Index> own_columns = global_columns(ctx, right);
  const Array<Index> received = send_along(ctx, route_, own_columns);
  std::vector<Index> ghosts = right.distribution->ghosts;
  const Index first = distribution_.cols.first();
  for (const Index column : read(received).on_host()) {
    if (column < first || column >= first + right.cols) ghosts.push_back(column);
  }
  distribution_.set_ghosts(std::move(ghosts));
  const Array<Index> sorted(distribution_.ghosts);
  for_each(ctx, {pattern_.nnz(), "remote rows: columns"},
           with_ghosts(own_columns, read(received), entries_below_),
           distribution_.numbering(sorted), write(pattern_.columns), NumberColumn{});
}

template <class T>
Array<T> ExtendedRows::values(Context& ctx, const Array<T>& own) const {
  TypedExchange<T> exchange(route_);
  Array<T> all(pattern_.nnz());
  for_each(ctx, {all.size(), "remote rows: values"},
           with_ghosts(own, exchange.run(ctx, own), entries_below_), write(all), Concatenate<T>{});
  return all;
}

#define INSTANTIATE(T) template Array<T> ExtendedRows::values(Context&, const Array<T>&) const;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
