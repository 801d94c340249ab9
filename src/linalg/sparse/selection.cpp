#include "linalg/sparse/selection.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/sparse/distribution.hpp"

namespace ferrule::detail {
namespace {

struct CountKept {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 Span<const std::uint8_t> kept, Span<Index> lengths) const {
    Index length = 0;
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry)
      length += kept[entry] != 0 ? 1 : 0;
    lengths[row] = length;
  }
};

struct ListKept {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 Span<const std::uint8_t> kept, Span<const Index> offsets,
                                 Span<Column> columns, Span<SortPosition> entries) const {
    Index to = offsets[row];
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry) {
      if (kept[entry] == 0) continue;
      columns[to] = pattern.columns[entry];
      entries[to++] = static_cast<SortPosition>(entry);
    }
  }
};

struct CountIndex {
  using IsScalarCode = void;
  bool are_marked;

  FERRULE_INLINE void operator()(Index i, Span<const std::uint8_t> marks,
                                 Span<Index> counts) const {
    counts[i] = (marks[i] != 0) == are_marked ? 1 : 0;
  }
};

struct ListIndex {
  using IsScalarCode = void;
  Index first;

  FERRULE_INLINE void operator()(Index i, Span<const Index> places, Span<Index> indices) const {
    if (places[i] < places[i + 1]) indices[places[i]] = first + i;
  }
};

struct Differs {
  using IsScalarCode = void;

  FERRULE_INLINE bool operator()(Index row, Span<const std::uint8_t> a,
                                 Span<const std::uint8_t> b) const {
    return a[row] != b[row];
  }
};

}  // namespace

bool are_same_rows(Context& ctx, const Layout& layout, const MarkedRows& a, const MarkedRows& b) {
  return a.count == b.count && (a.count == 0 || sum(ctx, {layout, "select: compare"}, read(a.marks),
                                                    read(b.marks), Differs{}) == 0);
}

std::shared_ptr<const TripletPlan> plan_selection(Context& ctx, const Pattern& pattern,
                                                  const Marks& kept) {
  require_sortable(pattern.nnz());
  Array<Index> offsets(pattern.rows + 1);
  for_each(ctx, {pattern.rows, "select: count"}, pattern.view(), read(kept), update(offsets),
           CountKept{});
  const Index nnz = lengths_to_offsets(ctx, offsets);
  auto plan = std::make_shared<TripletPlan>(
      TripletPlan{std::make_shared<Pattern>(
                      Pattern{pattern.rows, pattern.cols, std::move(offsets), Array<Column>(nnz)}),
                  pattern.nnz(),
                  Array<SortPosition>(nnz),
                  {}});
  for_each(ctx, {pattern.rows, "select: list"}, pattern.view(), read(kept),
           read(plan->pattern->offsets), write(plan->pattern->columns), write(plan->order),
           ListKept{});
  if (pattern.distribution) distribute_numbered(ctx, *pattern.distribution, *plan->pattern);
  return plan;
}

Array<Index> list_marked(Context& ctx, const Marks& marks, bool are_marked, Index first) {
  Array<Index> places(marks.size() + 1);
  for_each(ctx, {marks.size(), "select: count"}, read(marks), update(places),
           CountIndex{are_marked});
  Array<Index> indices(lengths_to_offsets(ctx, places));
  for_each(ctx, {marks.size(), "select: list"}, read(places), write(indices), ListIndex{first});
  return indices;
}

IndexSet indices_where(Context& ctx, const Layout& layout, const Marks& marks, bool are_marked) {
  return {ctx, layout, list_marked(ctx, marks, are_marked, layout.first())};
}

}  // namespace ferrule::detail
