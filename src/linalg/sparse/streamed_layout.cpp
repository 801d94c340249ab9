#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/for_each_team.hpp>

#include "linalg/several_sums.hpp"
#include "linalg/sparse/selection.hpp"
#include "linalg/sparse/streamed_product.hpp"

namespace ferrule::detail {
namespace {

// Where a cell begins, the next row, and the segments from there on of the row before it.
struct Cut {
  Index next_row;
  Interval rest{0, 0};

  FERRULE_INLINE Cut(const PatternView& pattern, Index cell)
      : next_row(lower_bound(pattern.offsets, 0, pattern.rows(), cell * segment_size)) {
    const Index end = pattern.begin(next_row);
    const Index begin = next_row > 0 ? pattern.begin(next_row - 1) : 0;
    rest = {smaller(end, cell * segment_size + begin % segment_size), end};
  }
};

struct FindWindow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index k, const PatternView& pattern, Span<Window> windows) const {
    const Cut first(pattern, k * cells_per_window);
    const Cut last(pattern, (k + 1) * cells_per_window);
    windows[k] = {static_cast<Column>(first.next_row),
                  static_cast<Column>(last.next_row - first.next_row), Window::is_wide,
                  static_cast<std::uint16_t>(first.rest.begin - k * entries_per_window),
                  static_cast<std::uint16_t>(last.rest.begin - first.rest.begin)};
  }
};

struct FindLaterSegment {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index cell, const PatternView& pattern,
                                 Span<LaterSegment> segments) const {
    const Interval rest = Cut(pattern, cell).rest;
    segments[cell] = {static_cast<std::uint8_t>(rest.begin % segment_size),
                      static_cast<std::uint8_t>(smaller<Index>(rest.size(), segment_size))};
  }
};

struct PlaceRow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const Window> windows,
                                 Span<std::uint16_t> starts, Span<std::uint8_t> is_long) const {
    const bool has_segments = pattern.length(row) > segment_size;
    is_long[row] = has_segments ? 1 : 0;
    const Index window = pattern.begin(row) / entries_per_window;
    starts[row] = static_cast<std::uint16_t>(pattern.begin(row) - windows[window].start(window) +
                                             (has_segments ? StreamedLayout::is_long : 0));
  }
};

struct JoinExtents {
  FERRULE_INLINE Both<Column> operator()(Both<Column> left, Both<Column> right) const {
    return {smaller(left.first, right.first), larger(left.second, right.second)};
  }
};

struct NarrowColumns {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Team team, Span<const Column> columns, Span<Window> windows,
                                 Span<std::uint16_t> distances) const {
    const Index start = windows[team.index()].start(team.index());
    const Index count = windows[team.index()].size;
    const Reduction<Both<Column>, JoinExtents> extents{{0, 0}, {}};
    const Both<Column> extent =
        team.reduce(smaller<Index>(count, segment_size), extents, [&](Index k) {
          Both<Column> own{INT32_MAX, 0};
          for (; k < count; k += segment_size)
            own = JoinExtents{}(own, {columns[start + k], columns[start + k]});
          return own;
        });
    if (extent.second - extent.first > UINT16_MAX) return;
    team.once([&] { windows[team.index()].lowest_column = extent.first; });
    team.for_each(count, [&](Index k) {
      distances[start + k] = static_cast<std::uint16_t>(columns[start + k] - extent.first);
    });
  }
};

}  // namespace

// Empty rows may follow the last entry, in a window of their own.
StreamedLayout::StreamedLayout(Context& ctx, const Pattern& pattern, Columns columns)
    : windows(pattern.nnz() / entries_per_window + 1), row_starts(pattern.rows) {
  const Index count = windows.size();
  for_each(ctx, {windows.size(), "layout: windows"}, pattern.view(), write(windows), FindWindow{});
  if (columns == Columns::narrow) {
    distances = Array<std::uint16_t>(pattern.nnz());
    for_each_team(ctx, {count, "layout: narrow columns"}, read(pattern.columns), update(windows),
                  write(distances), NarrowColumns{});
  }
  Marks marks(pattern.rows);
  for_each(ctx, {pattern.rows, "layout: row starts"}, pattern.view(), read(windows),
           write(row_starts), write(marks), PlaceRow{});
  long_rows = list_marked(ctx, marks, true, 0);
  if (long_rows.empty()) return;
  later_segments = Array<LaterSegment>(count * cells_per_window);
  for_each(ctx, {later_segments.size(), "layout: later segments"}, pattern.view(),
           write(later_segments), FindLaterSegment{});
}

StreamedLayout::StreamedLayout(Context& ctx, Renumbering made)
    : StreamedLayout(ctx, made.pattern, Columns::as_given) {
  renumbering = std::move(made);
}

}  // namespace ferrule::detail
