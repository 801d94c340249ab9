#include "linalg/sparse/streamed_product.hpp"

#include <ferrule/parallel/for_each_team.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/row_order.hpp"
#include "linalg/sparse/selection.hpp"
#include "parallel/lanes.hpp"

namespace ferrule::detail {
namespace {

constexpr Index cells_per_team = 3;
constexpr Index team_width = 128;
// The last segment of a window may end in the next cell.
constexpr int entries_per_member = (cells_per_team + 1) * segment_size / team_width;

// Where the sum of a long row's segment goes. In a cell, one such row can begin, and one go on.
FERRULE_INLINE Index place_of_sum(Index first_entry, bool begins_row) {
  return 2 * (first_entry / segment_size) + (begins_row ? 1 : 0);
}

struct FindFirstRow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index cell, Span<const Index> offsets, Span<Column> rows) const {
    rows[cell] =
        static_cast<Column>(lower_bound(offsets, 0, offsets.size() - 1, cell * segment_size));
  }
};

struct MarkLongRow {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 Span<std::uint8_t> marks) const {
    marks[row] = pattern.length(row) > segment_size ? 1 : 0;
  }
};

template <class T>
struct SumWindow {
  using IsScalarCode = void;
  static constexpr int resident_blocks = sizeof(T) <= 8 ? 8 : 0;

  FERRULE_INLINE void operator()(Team team, const PatternView& pattern,
                                 Span<const Column> first_rows, Span<const T> values,
                                 Span<const T> x, Span<T> sums, Span<T> y) const {
    // What begins in that cell or later of the row that began before it.
    const auto rest_from = [&](Index cell) -> Interval {
      const Index next_row = first_rows[cell];
      const Index end = pattern.begin(next_row);
      const Index begin = next_row > 0 ? pattern.begin(next_row - 1) : 0;
      const Index next = cell * segment_size + (begin & (segment_size - 1));
      return {smaller(end, next), end};
    };
    const Index cell = team.index() * cells_per_team;
    const Index start = rest_from(cell).begin;
    const Index count = rest_from(cell + cells_per_team).begin - start;
    const Index first_row = first_rows[cell];
    const Index rows = first_rows[cell + cells_per_team] - first_row;
    const Span<T> terms = team.scratch<T>(entries_per_member * team_width);
    team.for_each(count > 0 ? team_width : 0, [&](Index member) {
      fetch_early(pattern.offsets.data() + first_row + smaller(member, rows));
      T entries[entries_per_member];
      Column columns[entries_per_member];
      FERRULE_UNROLL
      for (int k = 0; k < entries_per_member; ++k) {
        const Index entry = start + smaller(k * team_width + member, count - 1);
        entries[k] = load_once(values[entry]);
        columns[k] = load_once(pattern.columns[entry]);
      }
      FERRULE_UNROLL
      for (int k = 0; k < entries_per_member; ++k) entries[k] = entries[k] * x[columns[k]];
      FERRULE_UNROLL
      for (int k = 0; k < entries_per_member; ++k) terms[k * team_width + member] = entries[k];
    });

    team.for_each(cells_per_team + rows, [&](Index k) {
      const Index row = first_row + k - cells_per_team;
      const bool begins_row = k >= cells_per_team;
      const Interval rest =
          begins_row ? Interval(pattern.begin(row), pattern.end(row)) : rest_from(cell + k);
      if (!begins_row && rest.size() == 0) return;
      T total{0};
      const auto length = static_cast<int>(smaller<Index>(rest.size(), segment_size));
      const Span<const T> own = terms.subspan(length > 0 ? rest.begin - start : 0, length);
      int entry = 0;
      for (; entry + 4 <= length; entry += 4)
        total = total + own[entry] + own[entry + 1] + own[entry + 2] + own[entry + 3];
      FERRULE_DO_NOT_UNROLL
      for (; entry < length; ++entry) total += own[entry];
      if (begins_row && rest.size() <= segment_size) {
        y[row] = total;
      } else {
        sums[place_of_sum(rest.begin, begins_row)] = total;
      }
    });
  }
};

template <class T>
struct SumLongRow {
  FERRULE_INLINE void operator()(Index k, Lanes lanes, const PatternView& pattern,
                                 Span<const Index> long_rows, Span<const T> sums, Span<T> y) const {
    const Index begin = pattern.begin(long_rows[k]);
    const Index segments = divide_up(pattern.length(long_rows[k]), segment_size);
    // Each lane sums a run, with the loads of many segments in flight.
    constexpr int depth = 16;
    T total{0};
    for (Index first = 0; Lanes::in_any_row(first < segments);
         first += Index{lanes.count()} * run_size) {
      const Index start = first + Index{lanes.own()} * run_size;
      T run{0};
      for (Index next = start; next < smaller(segments, start + run_size); next += depth) {
        T terms[depth];
        FERRULE_UNROLL
        for (int d = 0; d < depth; ++d) {
          const Index segment = smaller(next + d, segments - 1);
          terms[d] = sums[place_of_sum(begin + segment * segment_size, segment == 0)];
        }
        FERRULE_UNROLL
        for (int d = 0; d < depth; ++d) run += next + d < segments ? terms[d] : T{0};
      }
      for (int lane = 0; lane < lanes.count(); ++lane) total += lanes.from(lane, run);
    }
    if (lanes.is_first()) y[long_rows[k]] = total;
  }
};

// Empty rows may follow the last entry.
Index count_teams(const Pattern& pattern) {
  return pattern.nnz() / segment_size / cells_per_team + 1;
}

}  // namespace

StreamedProduct::StreamedProduct(Context& ctx, const Pattern& pattern)
    : first_rows_(count_teams(pattern) * cells_per_team + 1) {
  for_each(ctx, {first_rows_.size(), "layout: cells"}, read(pattern.offsets), write(first_rows_),
           FindFirstRow{});
  Marks is_long(pattern.rows);
  for_each(ctx, {pattern.rows, "layout: long rows"}, pattern.view(), write(is_long), MarkLongRow{});
  long_rows_ = list_marked(ctx, is_long, true, 0);
}

template <class T>
void StreamedProduct::multiply(Context& ctx, const Pattern& pattern, const Array<T>& values,
                               const Array<T>& x, Array<T>& y) const {
  const Index places = 2 * first_rows_.size();
  Storage* sums = scratch_storage(ctx, places * sizeof(T));
  for_each_team(
      ctx,
      Teams(count_teams(pattern), scratch<T>(entries_per_member * team_width), "product: windows")
          .width(team_width)
          .flops(2 * pattern.nnz()),
      pattern.view(), read(first_rows_), read(values), read(x),
      Access<T>(sums, places, Intent::write), write(y), SumWindow<T>{});
  const RowLanes rows(ctx, long_rows_.size(), 8);
  for_each(ctx, rows.range("product: long rows"), pattern.view(), read(long_rows_),
           Access<const T>(sums, places, Intent::read), update(y), rows.share(SumLongRow<T>{}));
}

#define INSTANTIATE(T)                                                               \
  template void StreamedProduct::multiply(Context&, const Pattern&, const Array<T>&, \
                                          const Array<T>&, Array<T>&) const;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
