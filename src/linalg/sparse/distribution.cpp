#include "linalg/sparse/distribution.hpp"

#include <algorithm>
#include <ferrule/parallel.hpp>
#include <string>

#include "linalg/sparse/indices.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::detail {
namespace {

struct OffProcessIndex {
  Index position;
  Index index;
};

// With no room for a list, it only counts.
struct ListOffProcess {
  using IsScalarCode = void;
  Index first;
  Index end;

  FERRULE_INLINE bool operator()(Index k, const Indices& indices, Span<OffProcessIndex> list,
                                 Index& listed) const {
    if (indices[k] >= first && indices[k] < end) return false;
    if (!list.empty()) list[atomic_add(listed, Index{1})] = {k, indices[k]};
    return true;
  }
};

// The indices that lie outside an interval, in order of position.
std::vector<OffProcessIndex> find_outside(Context& ctx, IndexArray indices, Interval inside) {
  Scalar<Index> listed;
  const auto fill_list = [&](Array<OffProcessIndex>& list) {
    return sum(ctx, {indices.size(), "distribute: off-process"}, Indices::argument(indices),
               write(list), update(listed), ListOffProcess{inside.begin, inside.end});
  };
  Array<OffProcessIndex> list;
  list = Array<OffProcessIndex>(fill_list(list));
  if (!list.empty()) fill_list(list);
  std::vector<OffProcessIndex> found = list.to_host();
  std::ranges::sort(found, {}, &OffProcessIndex::position);
  return found;
}

std::vector<OffProcessIndex> find_off_process(Context& ctx, IndexArray indices,
                                              const Layout& layout, Index base, const char* what) {
  const Index first = layout.first() - base;
  std::vector<OffProcessIndex> foreign =
      find_outside(ctx, indices, {first, first + layout.local_size()});
  for (OffProcessIndex& entry : foreign) {
    entry.index += base;
    if (entry.index >= 0 && entry.index < layout.global_size()) continue;
    throw UsageError(what + (" " + std::to_string(entry.position)) + " is outside the matrix");
  }
  return foreign;
}

struct ShiftIndex {
  using IsScalarCode = void;
  Index shift;

  FERRULE_INLINE void operator()(Index k, const Indices& given, Span<Index> wide,
                                 Span<Column> narrow) const {
    if (!wide.empty()) wide[k] = given[k] + shift;
    if (!narrow.empty()) narrow[k] = static_cast<Column>(given[k] + shift);
  }
};

Array<Index> widen(Context& ctx, IndexArray indices, Index shift = 0) {
  Array<Index> wide(indices.size());
  for_each(ctx, {wide.size(), "distribute: shift"}, Indices::argument(indices), write(wide),
           no_output<Column>(), ShiftIndex{shift});
  return wide;
}

// Counts from the first ghost, so that no column is negative while entries are sorted.
struct NumberColumn {
  using IsScalarCode = void;
  Index base;

  FERRULE_INLINE void operator()(Index k, const Indices& given, const ColumnNumbering& numbering,
                                 Span<Column> columns) const {
    columns[k] = static_cast<Column>(numbering.below + numbering.local(base + given[k]));
  }
};

struct GlobalColumn {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, Span<const Column> columns,
                                 const ColumnNumbering& numbering, Span<Index> global) const {
    global[k] = numbering.global(columns[k]);
  }
};

struct GlobalRow {
  using IsScalarCode = void;
  Index first;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<Index> global) const {
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry)
      global[entry] = first + row;
  }
};

void require_same_ranks(const Layout& rows, const Layout& cols) {
  if (rows.communicator() == cols.communicator()) return;
  throw UsageError("a matrix's rows and columns must be on the same ranks");
}

// Finds the ghosts, and numbers the columns. `numbered` may be `columns`.
Distribution number_columns(Context& ctx, const Layout& rows, const Layout& cols,
                            IndexArray columns, Index base, Array<Column>& numbered) {
  Distribution distribution{rows, cols};
  std::vector<Index> ghosts;
  for (const OffProcessIndex& entry :
       find_off_process(ctx, columns, cols, base, "the column of entry")) {
    ghosts.push_back(entry.index);
  }
  distribution.set_ghosts(std::move(ghosts));
  distribution.route = route_to_fetch(cols, distribution.ghosts);
  const Array<Index> sorted(distribution.ghosts);
  for_each(ctx, {columns.size(), "distribute: columns"}, Indices::argument(columns),
           distribution.numbering(sorted), write(numbered), NumberColumn{base});
  return distribution;
}

void take_over(Distribution distribution, Pattern& pattern) {
  pattern.cols = distribution.cols.local_size();
  distribution.nnz = sum_over(group_of(distribution.rows), {pattern.nnz()})[0];
  pattern.distribution = std::make_shared<const Distribution>(std::move(distribution));
}

// The pattern is new, and its columns are as `number_columns` left them.
void attach(Context& ctx, Distribution distribution, Pattern& pattern) {
  for_each(ctx, {pattern.nnz(), "distribute: shift"}, Indices::argument(pattern.columns),
           no_output<Index>(), write(pattern.columns), ShiftIndex{-distribution.below});
  take_over(std::move(distribution), pattern);
}

// The rows are global, and this rank's own.
std::shared_ptr<TripletPlan> plan_own_triplets(Context& ctx, const Layout& rows, const Layout& cols,
                                               IndexArray row_indices, IndexArray column_indices) {
  Array<Column> columns(column_indices.size());
  Distribution distribution = number_columns(ctx, rows, cols, column_indices, 0, columns);
  auto plan = plan_triplets(ctx, rows.local_size(), distribution.width(),
                            widen(ctx, row_indices, -rows.first()), columns);
  attach(ctx, std::move(distribution), *plan->pattern);
  return plan;
}

struct MarkGhost {
  using IsScalarCode = void;
  Index below;
  Index own;

  FERRULE_INLINE void operator()(Index k, Span<const Column> columns, Span<int> is_used) const {
    const Index column = columns[k];
    if (column < 0 || column >= own)
      atomic_max(is_used[below + column - (column < 0 ? 0 : own)], 1);
  }
};

struct RenumberGhost {
  using IsScalarCode = void;
  Index below;
  Index own;

  FERRULE_INLINE void operator()(Index k, Span<const Column> numbers, Span<Column> columns) const {
    const Index column = columns[k];
    if (column < 0 || column >= own) columns[k] = numbers[below + column - (column < 0 ? 0 : own)];
  }
};

void drop_unused_ghosts(Context& ctx, Distribution& distribution, Pattern& pattern) {
  const Distribution before = distribution;
  const Index own = before.cols.local_size();
  Array<int> marks(std::ssize(before.ghosts));
  for_each(ctx, {pattern.nnz(), "distribute: used ghosts"}, read(pattern.columns), update(marks),
           MarkGhost{before.below, own});
  std::vector<Index> used;
  const std::vector<int> is_used = marks.to_host();
  for (std::size_t k = 0; k < is_used.size(); ++k) {
    if (is_used[k] != 0) used.push_back(before.ghosts[k]);
  }
  if (used.size() == before.ghosts.size()) return;
  distribution.set_ghosts(std::move(used));
  std::vector<Column> numbers;
  numbers.reserve(before.ghosts.size());
  for (const Index ghost : before.ghosts) numbers.push_back(distribution.numbering().local(ghost));
  for_each(ctx, {pattern.nnz(), "distribute: renumber"}, read(Array<Column>(std::move(numbers))),
           update(pattern.columns), RenumberGhost{before.below, own});
}

}  // namespace

void Distribution::set_ghosts(std::vector<Index> columns) {
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  columns.shrink_to_fit();
  ghosts = std::move(columns);
  below = std::ranges::lower_bound(ghosts, cols.first()) - ghosts.begin();
  require_routable(width());
}

void distribute_numbered(Context& ctx, Distribution distribution, Pattern& pattern) {
  if (!is_distributed(distribution.rows)) return;
  drop_unused_ghosts(ctx, distribution, pattern);
  distribution.route = route_to_fetch(distribution.cols, distribution.ghosts);
  take_over(std::move(distribution), pattern);
}

std::shared_ptr<const Pattern> distribute_csr(Context& ctx, const Layout& rows, const Layout& cols,
                                              IndexArray row_offsets, IndexArray columns,
                                              std::shared_ptr<const TripletPlan>& plan) {
  require_same_ranks(rows, cols);
  if (!is_distributed(rows)) {
    return pattern_from_csr(ctx, rows.local_size(), cols.local_size(), row_offsets, columns, plan);
  }
  Array<Column> numbered(columns.size());
  Distribution distribution = number_columns(ctx, rows, cols, columns, 0, numbered);
  auto pattern =
      pattern_from_csr(ctx, rows.local_size(), distribution.width(), row_offsets, numbered, plan);
  attach(ctx, std::move(distribution), *pattern);
  return pattern;
}

std::shared_ptr<TripletPlan> distribute_triplets(Context& ctx, const Layout& rows,
                                                 const Layout& cols, IndexArray row_indices,
                                                 IndexArray column_indices) {
  require_same_ranks(rows, cols);
  if (!is_distributed(rows)) {
    return plan_triplets(ctx, rows.local_size(), cols.local_size(), row_indices, column_indices);
  }
  require_size("a matrix's column indices", row_indices.size(), column_indices.size());
  require_routable(row_indices.size());
  (void)find_off_process(ctx, column_indices, Layout(cols.global_size()), 0, "triplet");
  ListsByRank<Route::Position> leaving;
  for (const OffProcessIndex& entry : find_off_process(ctx, row_indices, rows, 0, "triplet")) {
    leaving[rows.owner(entry.index)].push_back(static_cast<Route::Position>(entry.position));
  }
  if (!is_true_anywhere(group_of(rows), !leaving.empty())) {
    return plan_own_triplets(ctx, rows, cols, row_indices, column_indices);
  }
  const auto route = route_to_send(rows.communicator(), row_indices.size(), leaving);
  const Array<Index> own_rows = send_along(ctx, route, widen(ctx, row_indices));
  auto plan = plan_own_triplets(ctx, rows, cols, own_rows,
                                send_along(ctx, route, widen(ctx, column_indices)));
  plan->contributions = row_indices.size();
  plan->route = route;
  return plan;
}

void distribute_in_place(Context& ctx, const Layout& rows, const Layout& cols, Pattern& pattern,
                         Index base) {
  if (!is_distributed(rows)) return;
  attach(ctx, number_columns(ctx, rows, cols, pattern.columns, base, pattern.columns), pattern);
}

std::shared_ptr<const TripletPlan> plan_distributed_transpose(Context& ctx,
                                                              const Pattern& pattern) {
  if (!pattern.distribution) return plan_transpose(ctx, pattern);
  return distribute_triplets(ctx, column_layout(pattern), row_layout(pattern),
                             global_columns(ctx, pattern), global_rows(ctx, pattern));
}

Array<Index> global_rows(Context& ctx, const Pattern& pattern) {
  Array<Index> rows(pattern.nnz());
  for_each(ctx, {pattern.rows, "distribute: rows"}, pattern.view(), write(rows),
           GlobalRow{row_layout(pattern).first()});
  return rows;
}

Array<Index> global_columns(Context& ctx, const Pattern& pattern) {
  if (!pattern.distribution) return widen(ctx, pattern.columns);
  const Distribution& distribution = *pattern.distribution;
  const Array<Index> ghosts(distribution.ghosts);
  Array<Index> global(pattern.nnz());
  for_each(ctx, {global.size(), "distribute: global columns"}, read(pattern.columns),
           distribution.numbering(ghosts), write(global), GlobalColumn{});
  return global;
}

std::vector<RowAndColumn> places_of_ghost_entries(Context& ctx, const Pattern& pattern) {
  const std::vector<OffProcessIndex> entries = find_outside(ctx, pattern.columns, pattern.cols);
  const auto offsets = read(pattern.offsets).on_host();
  std::vector<RowAndColumn> places;
  places.reserve(entries.size());
  Index row = 0;
  for (const OffProcessIndex& entry : entries) {
    while (offsets[row + 1] <= entry.position) ++row;
    places.push_back({row, entry.index});
  }
  return places;
}

}  // namespace ferrule::detail
