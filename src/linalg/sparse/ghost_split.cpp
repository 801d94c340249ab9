#include "linalg/sparse/ghost_split.hpp"

#include <algorithm>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/selection.hpp"

namespace ferrule::detail {
namespace {

// The entries of some rows within a window of columns.
struct Excerpt {
  PatternView pattern;
  Span<const Column> rows;  // empty for all
  Column first_column;
  Column end_column;

  FERRULE_INLINE Index entry_from(Index k, Column column) const {
    const Index row = rows.empty() ? k : rows[k];
    return lower_bound(pattern.columns, pattern.begin(row), pattern.end(row), column);
  }
  FERRULE_INLINE Index begin(Index k) const { return entry_from(k, first_column); }
};

auto excerpt_of(const Pattern& pattern, const Array<Column>& rows, Index first_column,
                Index end_column) {
  return bundle<Excerpt>(pattern.view(), read(rows), by_value(static_cast<Column>(first_column)),
                         by_value(static_cast<Column>(end_column)));
}

auto own_columns(const Pattern& pattern) { return excerpt_of(pattern, {}, 0, pattern.cols); }

auto whole_rows(const Pattern& pattern, const Array<Column>& rows) {
  const Distribution& distribution = *pattern.distribution;
  return excerpt_of(pattern, rows, -distribution.below, distribution.width() - distribution.below);
}

struct MeasureExcerpt {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const Excerpt& excerpt, Span<Index> lengths) const {
    lengths[k] = excerpt.entry_from(k, excerpt.end_column) - excerpt.begin(k);
  }
};

struct CopyExcerptColumns {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const Excerpt& excerpt, Span<const Index> offsets,
                                 Span<Column> columns) const {
    for (Index to = offsets[k], from = excerpt.begin(k); to < offsets[k + 1]; ++to, ++from) {
      columns[to] = excerpt.pattern.columns[from] - excerpt.first_column;
    }
  }
};

template <class T>
struct CopyExcerptValues {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const Excerpt& excerpt, Span<const Index> offsets,
                                 Span<const T> all, Span<T> values) const {
    for (Index to = offsets[k], from = excerpt.begin(k); to < offsets[k + 1]; ++to, ++from) {
      values[to] = all[from];
    }
  }
};

template <class Argument>
std::shared_ptr<const Pattern> make_excerpt(Context& ctx, const Argument& excerpt, Index rows,
                                            Index cols) {
  auto pattern = std::make_shared<Pattern>(Pattern{rows, cols, Array<Index>(rows + 1), {}});
  for_each(ctx, {rows, "distribute: lengths"}, excerpt, update(pattern->offsets), MeasureExcerpt{});
  pattern->columns = Array<Column>(lengths_to_offsets(ctx, pattern->offsets));
  for_each(ctx, {rows, "distribute: copy columns"}, excerpt, read(pattern->offsets),
           write(pattern->columns), CopyExcerptColumns{});
  return pattern;
}

template <class T, class Argument>
void load_excerpt(Context& ctx, const Argument& excerpt, const Vector<T>& all,
                  SparseMap<T>& matrix) {
  matrix.change_values(ctx, [&](Vector<T>& values) {
    if (values.empty()) values = Vector<T>(matrix.pattern()->nnz());
    for_each(ctx, {matrix.rows(), "distribute: copy values"}, excerpt,
             read(matrix.pattern()->offsets), read(all), write(values), CopyExcerptValues<T>{});
  });
}

struct HasGhosts {
  using IsScalarCode = void;
  Index own;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 Span<std::uint8_t> marks) const {
    marks[row] = pattern.length(row) > 0 && (pattern.columns[pattern.begin(row)] < 0 ||
                                             pattern.columns[pattern.end(row) - 1] >= own);
  }
};

std::vector<Column> rows_with_ghosts(Context& ctx, const Pattern& pattern) {
  Marks marks(pattern.rows);
  for_each(ctx, {pattern.rows, "distribute: ghost rows"}, pattern.view(), write(marks),
           HasGhosts{pattern.cols});
  const std::vector<Index> rows = list_marked(ctx, marks, true, 0).to_host();
  return {rows.begin(), rows.end()};
}

// The longest run of rows that are not in the ascending list.
Interval longest_gap(const std::vector<Column>& listed, Index rows) {
  Interval longest{0};
  for (std::size_t k = 0; k <= listed.size(); ++k) {
    const Interval gap{k > 0 ? listed[k - 1] + 1 : 0, k < listed.size() ? listed[k] : rows};
    if (gap.end - gap.begin > longest.end - longest.begin) longest = gap;
  }
  return longest;
}

}  // namespace

GhostSplit::GhostSplit(Context& ctx, const Pattern& whole)
    : own(make_excerpt(ctx, own_columns(whole), whole.rows, whole.cols)) {
  const std::vector<Column> ghost_rows = rows_with_ghosts(ctx, whole);
  const Interval gap = longest_gap(ghost_rows, whole.rows);
  sides[0].span = gap.begin;
  sides[1].span = {gap.end, whole.rows};
  for (Side& side : sides) {
    side.ghost_rows =
        Array<Column>(std::vector<Column>(std::ranges::lower_bound(ghost_rows, side.span.begin),
                                          std::ranges::lower_bound(ghost_rows, side.span.end)));
    if (side.ghost_rows.empty()) continue;
    side.pattern = make_excerpt(ctx, whole_rows(whole, side.ghost_rows), side.ghost_rows.size(),
                                whole.distribution->width());
  }
}

template <class T>
void load_own_block(Context& ctx, const SparseMap<T>& whole, SparseMap<T>& block) {
  load_excerpt(ctx, own_columns(*whole.pattern()), whole.values(), block);
}

template <class T>
void load_ghost_rows(Context& ctx, const SparseMap<T>& whole, const GhostSplit::Side& side,
                     SparseMap<T>& rows) {
  load_excerpt(ctx, whole_rows(*whole.pattern(), side.ghost_rows), whole.values(), rows);
}

#define INSTANTIATE(T)                                                                  \
  template void load_own_block(Context&, const SparseMap<T>&, SparseMap<T>&);           \
  template void load_ghost_rows(Context&, const SparseMap<T>&, const GhostSplit::Side&, \
                                SparseMap<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
