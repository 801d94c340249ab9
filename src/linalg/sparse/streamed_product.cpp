#include "linalg/sparse/streamed_product.hpp"

#include <ferrule/parallel/for_each_team.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/number_types.hpp"
#include "parallel/lanes.hpp"

namespace ferrule::detail {
namespace {

// Each member of a team takes one entry of each cell that the window reads.
constexpr int most_cells = cells_per_window + 1;

// Where the sum of a long row's segment goes. In a cell, one such row can go on, and one begin.
FERRULE_INLINE Index place_of_sum(Index first_entry, bool begins_row, Index places) {
  return first_entry / segment_size + (begins_row ? places / 2 : 0);
}

struct WindowsView {
  Span<const Window> windows;
  Span<const std::uint16_t> row_starts;
  Span<const LaterSegment> later_segments;
  Span<const std::uint16_t> distances;
  Span<const Column> columns;
  Span<const SortPosition> order;  // of a renumbering, or empty
};

template <class T>
FERRULE_INLINE T sum_from_left(Span<const T> terms, int entry, int end) {
  T total{0};
  FERRULE_DO_NOT_UNROLL
  for (; entry + 4 <= end; entry += 4)
    total = total + terms[entry] + terms[entry + 1] + terms[entry + 2] + terms[entry + 3];
  FERRULE_DO_NOT_UNROLL
  for (; entry < end; ++entry) total += terms[entry];
  return total;
}

template <class T>
struct SumWindow {
  using IsScalarCode = void;
  using Inputs = typename ProductUpdate<T>::Inputs;
  static constexpr int resident_blocks = sizeof(T) <= 8 ? 6 : 0;
  typename ProductUpdate<T>::Kernel then;

  FERRULE_INLINE void operator()(Team team, const WindowsView& layout, Span<const T> values,
                                 Span<const T> x, const Inputs& inputs, Span<T> sums,
                                 Span<T> y) const {
    const Window window = load_whole(layout.windows[team.index()]);
    const Index start = window.start(team.index());
    const Span<T> terms = team.scratch<T>(most_cells * segment_size);
    team.for_each(segment_size, [&](Index item) {
      const auto member = static_cast<int>(item);
      if (member < window.rows) fetch_row(window.first_row + member, layout, inputs, y);
      if (window.size > (most_cells - 2) * segment_size)
        return multiply_all(member, window, start, layout, values, x, terms);
      FERRULE_DO_NOT_UNROLL
      for (int k = member; k < window.size; k += segment_size)
        terms[k] = values[start + k] * x[layout.columns[start + k]];
    });

    const int cells = layout.later_segments.empty() ? 0 : cells_per_window;
    team.for_each(Index{cells} + window.rows, [&](Index item) {
      const auto k = static_cast<int>(item) - cells;
      const Column row = window.first_row + k;
      int begin = 0;
      int end = 0;
      bool is_whole_row = false;
      if (k < 0) {
        const LaterSegment segment = layout.later_segments[team.index() * cells_per_window + item];
        if (segment.length == 0) return;
        begin = (k + cells) * segment_size + segment.place - window.skipped;
        end = begin + segment.length;
      } else {
        const int marked = layout.row_starts[row];
        const int later = k + 1 < window.rows ? layout.row_starts[row + 1] : window.size;
        begin = marked & ~StreamedLayout::is_long;
        is_whole_row = begin == marked;
        end = is_whole_row ? later & ~StreamedLayout::is_long : begin + segment_size;
      }
      const T total = sum_from_left<T>(terms, begin, end);
      if (is_whole_row) {
        then.of_any_kind(layout.order.empty() ? Index{row} : Index{layout.order[row]}, total,
                         inputs, y);
      } else {
        sums[place_of_sum(start + begin, k >= 0, sums.size())] = total;
      }
    });
  }

  // For every window but the last ones. No load has a condition, since a GPU would then wait for
  // each group before it began the next. Members past the end repeat the last entry.
  FERRULE_INLINE static void multiply_all(int member, const Window& window, Index start,
                                          const WindowsView& layout, Span<const T> values,
                                          Span<const T> x, Span<T> terms) {
    const auto load_all = [&](const auto& from, auto& loaded) {
      const auto* first = from.data() + start + member;
      FERRULE_UNROLL
      for (int k = 0; k < most_cells; ++k) {
        const int step = k * segment_size;
        loaded[k] =
            load_once(first[k < most_cells - 2 ? step : smaller(step, window.size - 1 - member)]);
      }
    };
    T entries[most_cells];
    std::uint32_t columns[most_cells];
    // After the branch, the compiler would put these behind the wait for the columns.
    load_all(values, entries);
    if (window.lowest_column == Window::is_wide) {
      load_all(layout.columns, columns);
    } else {
      load_all(layout.distances, columns);
      x = x.subspan(window.lowest_column, x.size() - window.lowest_column);
    }
    FERRULE_UNROLL
    for (int k = 0; k < most_cells; ++k) entries[k] = entries[k] * x[columns[k]];
    FERRULE_UNROLL
    for (int k = 0; k < most_cells; ++k) terms[k * segment_size + member] = entries[k];
  }

  // What the second loop will read.
  FERRULE_INLINE void fetch_row(Index row, const WindowsView& layout, const Inputs& inputs,
                                Span<T> y) const {
    fetch_early(layout.row_starts.data() + row);
    if (!layout.order.empty()) return fetch_early(layout.order.data() + row);
    if (!inputs.b.empty()) fetch_early(inputs.b.data() + row);
    if (!inputs.weights.empty()) fetch_early(inputs.weights.data() + row);
    if (reads_output(then.kind)) fetch_early(y.data() + row);
  }
};

template <class T>
struct SumLongRow {
  typename ProductUpdate<T>::Kernel then;

  FERRULE_INLINE void operator()(Index k, Lanes lanes, const PatternView& pattern,
                                 Span<const Index> long_rows, Span<const T> sums,
                                 const typename ProductUpdate<T>::Inputs& inputs, Span<T> y) const {
    const Index begin = pattern.begin(long_rows[k]);
    const Index segments = divide_up(pattern.length(long_rows[k]), segment_size);
    const Index later = place_of_sum(begin, false, sums.size());
    T total{0};
    // Each lane sums a run, with the loads of many segments in flight.
    constexpr int depth = sizeof(T) <= 8 ? 16 : 8;
    for (Index first = 0; Lanes::in_any_row(first < segments);
         first += Index{lanes.count()} * run_size) {
      const Index start = first + Index{lanes.own()} * run_size;
      const auto count =
          static_cast<int>(smaller<Index>(larger<Index>(segments - start, 0), run_size));
      for (int d = depth; d < count; d += 32 / sizeof(T))
        fetch_early(sums.data() + later + start + d);
      T run{0};
      FERRULE_DO_NOT_UNROLL
      for (int done = 0; done < count; done += depth) {
        const Index place = later + start + done;
        T terms[depth];
        terms[0] = sums[start + done == 0 ? place_of_sum(begin, true, sums.size()) : place];
        FERRULE_UNROLL
        for (int d = 1; d < depth; ++d) terms[d] = done + d < count ? sums[place + d] : T{0};
        FERRULE_UNROLL
        for (const T& term : terms) run += term;
      }
      for (int lane = 0;
           lane < lanes.count() && Lanes::in_any_row(first + Index{lane} * run_size < segments);
           ++lane)
        total += lanes.from(lane, run);
    }
    if (lanes.is_first()) then.of_any_kind(long_rows[k], total, inputs, y);
  }
};

}  // namespace

template <Number T>
StreamedStorage<T>::StreamedStorage(std::shared_ptr<const StreamedLayout> layout)
    : layout_(std::move(layout)),
      renumbered_values_(layout_->renumbering ? layout_->renumbering->pattern.nnz() : 0) {}

template <Number T>
void StreamedStorage<T>::load(Context& ctx, const Pattern& pattern, const Vector<T>& values) {
  if (const auto& renumbering = layout_->renumbering)
    renumber_values<T>(ctx, *renumbering, pattern, values, renumbered_values_);
}

// The context's scratch holds the sums of segments or a renumbered x, so no layout has both.
template <Number T>
void StreamedStorage<T>::multiply(Context& ctx, const Pattern& pattern, const Vector<T>& values,
                                  const Vector<T>& x, Vector<T>& y,
                                  const ProductUpdate<T>& update) const {
  const StreamedLayout& layout = *layout_;
  const std::optional<Renumbering>& renumbering = layout.renumbering;
  const Index size = renumbering ? x.size() : 2 * layout.later_segments.size();
  Storage* spare = scratch_storage(ctx, size * sizeof(T));
  const Access<T> spare_output(spare, size, Intent::write);
  const Access<const T> spare_input(spare, size, Intent::read);
  if (renumbering) renumber_elements<T>(ctx, *renumbering, x, spare_output);
  for_each_team(
      ctx,
      Teams(layout.windows.size(), scratch<T>(most_cells * segment_size), "product: windows")
          .width(segment_size)
          .flops(2 * pattern.nnz()),
      bundle<WindowsView>(read(layout.windows), read(layout.row_starts),
                          read(layout.later_segments), read(layout.distances),
                          read(renumbering ? renumbering->pattern.columns : pattern.columns),
                          renumbering ? read(renumbering->order) : no_input<SortPosition>()),
      renumbering ? read(renumbered_values_) : read(values), renumbering ? spare_input : read(x),
      update.inputs(x), renumbering ? no_output<T>() : spare_output, update.output(y),
      SumWindow<T>{update.kernel()});
  if (layout.long_rows.empty()) return;
  const RowLanes rows(ctx, layout.long_rows.size(), Lanes::most);
  for_each(ctx, rows.range("product: long rows"), pattern.view(), read(layout.long_rows),
           spare_input, update.inputs(x), ferrule::update(y),
           rows.share(SumLongRow<T>{update.kernel()}));
}

#define INSTANTIATE(T) template class StreamedStorage<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
