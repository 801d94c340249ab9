#include "linalg/sparse/sliced_layout.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

struct Extent {
  Index total;
  Index most;

  FERRULE_INLINE friend Extent operator+(Extent a, Extent b) {
    return {a.total + b.total, larger(a.most, b.most)};
  }
};

// The sum and the greatest of the lengths of a slice's rows, leaving out those of several segments.
FERRULE_INLINE Extent short_rows_of(const PatternView& pattern, Index slice) {
  Extent lengths{};
  const Index end = smaller(pattern.rows(), (slice + 1) * slice_size);
  for (Index row = slice * slice_size; row < end; ++row) {
    const Index length = pattern.length(row);
    if (length <= segment_size) lengths = lengths + Extent{length, length};
  }
  return lengths;
}

// Gives the slots that the slices would take as they are, and the longest row.
struct MeasureSlice {
  using IsScalarCode = void;

  FERRULE_INLINE Extent operator()(Index row, const PatternView& pattern) const {
    const Index width = row % slice_size == 0 ? short_rows_of(pattern, row / slice_size).most : 0;
    return {width * slice_size, pattern.length(row)};
  }
};

struct CountSegments {
  using IsScalarCode = void;
  bool evict_outliers;  // rows much longer than their neighbours become segments too
  static constexpr Index never_an_outlier = 16;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<Index> counts) const {
    const Index length = row < pattern.rows() ? pattern.length(row) : 0;

    const bool in_segments =
        length > segment_size ||
        (evict_outliers && length > never_an_outlier &&
         length * slice_size > 3 * short_rows_of(pattern, row / slice_size).total);
    counts[row] = in_segments ? divide_up(length, segment_size) : 0;
  }
};

struct Segment {
  Index first_entry;
  Index length;
  Index number_in_row;
  Index count_in_row;
};

FERRULE_INLINE Segment find_segment(const PatternView& pattern, Span<const Index> row_segments,
                                    Index segment) {
  const Index row = lower_bound(row_segments, 0, row_segments.size(), segment + 1) - 1;
  const Index number = segment - row_segments[row];
  const Index first = pattern.begin(row) + number * segment_size;
  return {first, smaller<Index>(segment_size, pattern.end(row) - first), number,
          row_segments[row + 1] - row_segments[row]};
}

// Where long rows are the rule, segments stay among this many, which read the same part of x.
constexpr Index nearby_segments = 4096;

// Segments of like length share a slice, and the longest in a window start first.
struct RankSegment {
  using IsScalarCode = void;
  Index window;

  FERRULE_INLINE void operator()(Index k, const PatternView& pattern,
                                 Span<const Index> row_segments, Span<SortKey> keys,
                                 Span<std::uint8_t> run_lengths) const {
    const Segment segment = find_segment(pattern, row_segments, k);
    keys[k] = k / window * segment_size + (segment_size - segment.length);
    if (run_lengths.empty()) return;
    const bool starts_run =
        segment.count_in_row > few_segments && segment.number_in_row % run_size == 0;
    run_lengths[k] =
        starts_run ? smaller<Index>(run_size, segment.count_in_row - segment.number_in_row) : 0;
  }
};

struct DescribePiece {
  using IsScalarCode = void;
  Index first_segment;

  FERRULE_INLINE void operator()(Index piece, const PatternView& pattern,
                                 Span<const Index> row_segments,
                                 Span<const SortPosition> segment_order, Span<Index> piece_entries,
                                 Span<std::uint8_t> lengths) const {
    Index first = 0;
    Index length = 0;
    if (piece < pattern.rows()) {
      const bool in_segments =
          !row_segments.empty() && row_segments[piece] < row_segments[piece + 1];
      first = pattern.begin(piece);
      length = in_segments ? PieceShape::in_segments : pattern.length(piece);
    } else if (piece >= first_segment) {
      const Segment segment =
          find_segment(pattern, row_segments, segment_order[piece - first_segment]);
      first = segment.first_entry;
      length = segment.length;
    }
    piece_entries[piece] = first;
    lengths[piece] = static_cast<std::uint8_t>(length);
  }
};

// With a condition in place of the mask, g++ would not vectorise `ShapePiece`.
FERRULE_INLINE std::uint8_t stored_length(std::uint8_t length) {
  return length & -int{length != PieceShape::in_segments};
}

// Places the piece in its slice. The slice's first piece also gives the slice's size.
struct ShapePiece {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index piece, Span<const std::uint8_t> lengths,
                                 Span<PieceShape> shapes, Span<std::uint8_t> lengths_by_place,
                                 Span<Index> slice_slots) const {
    const Index first = piece - piece % slice_size;
    const std::uint8_t own = stored_length(lengths[piece]);
    const auto lane = static_cast<std::uint8_t>(piece - first);
    std::uint8_t place = 0;
    std::uint8_t width = 0;
    const std::uint8_t* others = &lengths[first];
    for (std::uint8_t other = 0; other < slice_size; ++other) {
      const std::uint8_t length = stored_length(others[other]);
      place += (length > own) | ((length == own) & (other < lane));
      width = larger(width, length);
    }
    shapes[piece] = {lengths[piece], place};
    lengths_by_place[first + place] = own;
    if (piece == first) slice_slots[piece / slice_size] = Index{width} * slice_size;
  }
};

struct PiecesView {
  Span<const PieceShape> shapes;
  Span<const Index> entries;

  FERRULE_INLINE int length(Index piece) const { return stored_length(shapes[piece].length); }
};

struct DescribeSlice {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index slice, const PiecesView& pieces, Span<const Column> columns,
                                 Span<const Index> starts, Span<Slice> slices) const {
    Column lowest = INT32_MAX;
    Column highest = 0;
    bool has_rows_in_segments = false;
    const Index end = smaller(pieces.shapes.size(), (slice + 1) * slice_size);
    for (Index piece = slice * slice_size; piece < end; ++piece) {
      has_rows_in_segments |= pieces.shapes[piece].length == PieceShape::in_segments;
      if (pieces.length(piece) == 0) continue;
      lowest = smaller(lowest, columns[pieces.entries[piece]]);
      highest = larger(highest, columns[pieces.entries[piece] + pieces.length(piece) - 1]);
    }
    slices[slice] = {starts[slice], lowest, highest - lowest > UINT16_MAX, has_rows_in_segments};
  }
};

struct LoadColumns {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index piece, const PiecesView& pieces, Span<const Slice> slices,
                                 Span<const Column> columns, Span<std::uint16_t> low_halves,
                                 Span<std::uint16_t> high_halves) const {
    const Slice slice = slices[piece / slice_size];
    const Index first = pieces.entries[piece];
    const Index end = first + pieces.length(piece);
    Index position = slice.start + pieces.shapes[piece].place;
    for (Index entry = first; entry < end; ++entry, position += slice_size) {
      const Column distance = columns[entry] - slice.lowest_column;
      low_halves[position] = static_cast<std::uint16_t>(distance);
      if (slice.is_wide) high_halves[position] = static_cast<std::uint16_t>(distance >> 16);
    }
  }
};

// It writes the padding too, so that nothing depends on the old contents, which a failed kernel may
// have left bad. The lanes past the last piece are all padding.
template <class T>
struct LoadValues {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index lane, const PiecesView& pieces, Span<const Slice> slices,
                                 Span<const T> csr_values, Span<T> values) const {
    const Index slice = lane / slice_size;
    const Index end = slice + 1 < slices.size() ? slices[slice + 1].start : values.size();
    Index position = slices[slice].start;
    if (lane < pieces.shapes.size()) {
      position += pieces.shapes[lane].place;
      const Index first = pieces.entries[lane];
      const Index last = first + pieces.length(lane);
      for (Index entry = first; entry < last; ++entry, position += slice_size)
        values[position] = csr_values[entry];
    } else {
      position += lane % slice_size;
    }
    for (; position < end; position += slice_size) values[position] = T{0};
  }
};

template <class T>
struct MultiplySegment {
  using VisitsRuns = void;
  Index first_segment;

  template <class X>
  FERRULE_INLINE void operator()(Index k, const SlicedRows<T>& rows, Span<const SortPosition> order,
                                 const X& x, Span<T> sums) const {
    sums[order[k]] =
        rows.template times<SlicedRows<T>::small_matrix_depth / 2>(first_segment + k, as_input(x));
  }

  template <class Emit, class X>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index count, Index& k, const Emit& emit,
                                      const SlicedRows<T>& rows, Span<const SortPosition> order,
                                      const X& x, Span<T> sums) const {
    visit_products(rows, first_segment + first, count, k, as_input(x),
                   [&](T product) { emit(k, [&] { sums[order[first + k]] = product; }); });
  }
};

template <class T>
struct SumRun {
  using IsScalarCode = void;
  static constexpr int unroll = 16;

  FERRULE_INLINE void operator()(Index segment, Span<const std::uint8_t> run_lengths,
                                 Span<T> sums) const {
    const int length = run_lengths[segment];
    if (length == 0) return;
    T total{0};
    for (int first = 0; first < length; first += unroll) {
      T terms[unroll];
      FERRULE_UNROLL
      for (int k = 0; k < unroll; ++k)
        terms[k] = first + k < length ? sums[segment + first + k] : T{0};
      FERRULE_UNROLL
      for (const T& term : terms) total += term;
    }
    sums[segment] = total;
  }
};

auto pieces_of(const SlicedLayout& layout) {
  return bundle<PiecesView>(read(layout.shapes), read(layout.piece_entries));
}

}  // namespace

SlicedLayout::SlicedLayout(Context& ctx, const Pattern& pattern)
    : first_segment(divide_up(pattern.rows, slice_size) * slice_size) {
  const Extent plain = sum(ctx, {pattern.rows, "layout: measure"}, pattern.view(), MeasureSlice{});
  // Segments cost a launch for each product, which only a large saving repays.
  const bool evict_outliers = plain.total > 2 * pattern.nnz() + (Index{1} << 20);
  is_uneven = evict_outliers;
  longest_row = plain.most;
  if (evict_outliers || plain.most > segment_size) {
    cut_into_segments(ctx, pattern, evict_outliers,
                      plain.most > Index{segment_size} * few_segments);
  }

  const Index pieces = first_segment + segments;
  Array<std::uint8_t> lengths(divide_up(pieces, slice_size) * slice_size);
  piece_entries = Array<Index>(pieces);
  for_each(ctx, {pieces, "layout: pieces"}, pattern.view(), read(row_segments), read(segment_order),
           write(piece_entries), update(lengths), DescribePiece{first_segment});

  shapes = Array<PieceShape>(pieces);
  lengths_by_place = Array<std::uint8_t>(lengths.size());
  Array<Index> starts(divide_up(pieces, slice_size) + 1);
  for_each(ctx, {pieces, "layout: shapes"}, read(lengths), write(shapes), update(lengths_by_place),
           update(starts), ShapePiece{});
  const Index slots = lengths_to_offsets(ctx, starts);
  slices = Array<Slice>(starts.size() - 1);
  for_each(ctx, {slices.size(), "layout: slices"}, pieces_of(*this), read(pattern.columns),
           read(starts), write(slices), DescribeSlice{});

  low_halves = Array<std::uint16_t>(slots);
  high_halves = Array<std::uint16_t>(pattern.cols > UINT16_MAX ? slots : 0);
  for_each(ctx, {pieces, "layout: columns"}, pieces_of(*this), read(slices), read(pattern.columns),
           update(low_halves), update(high_halves), LoadColumns{});
}

void SlicedLayout::cut_into_segments(Context& ctx, const Pattern& pattern, bool evict_outliers,
                                     bool has_runs) {
  row_segments = Array<Index>(pattern.rows + 1);
  for_each(ctx, {pattern.rows + 1, "layout: segments"}, pattern.view(), write(row_segments),
           CountSegments{evict_outliers});
  segments = lengths_to_offsets(ctx, row_segments);
  Array<SortKey> keys(segments);
  run_lengths = Array<std::uint8_t>(has_runs ? segments : 0);
  for_each(ctx, {segments, "layout: ranks"}, pattern.view(), read(row_segments), write(keys),
           write(run_lengths), RankSegment{evict_outliers ? segments + 1 : nearby_segments});
  segment_order = make_positions(ctx, segments);
  radix_sort(ctx, keys, segment_order, 0, 32);
}

template <Number T>
void SlicedStorage<T>::load(Context& ctx, const Vector<T>& values) {
  for_each(ctx, {layout_->slices.size() * slice_size, "layout: values"}, pieces_of(*layout_),
           read(layout_->slices), read(values), write(values_), LoadValues<T>{});
}

template <Number T>
template <class Argument>
Storage* SlicedStorage<T>::multiply_segments(Context& ctx, const Argument& x) const {
  const Index count = layout_->segments;
  Storage* sums = scratch_storage(ctx, count * sizeof(T));
  for_each(ctx, {count, "product: segments"}, rows_with(no_input<T>()),
           read(layout_->segment_order), x, Access<T>(sums, count, Intent::write),
           MultiplySegment<T>{layout_->first_segment});
  if (!layout_->run_lengths.empty()) {
    for_each(ctx, {count, "product: runs"}, read(layout_->run_lengths),
             Access<T>(sums, count, Intent::update), SumRun<T>{});
  }
  return sums;
}

#define INSTANTIATE(T)                                                                           \
  template class SlicedStorage<T>;                                                               \
  template Storage* SlicedStorage<T>::multiply_segments(Context&, const Access<const T>&) const; \
  template Storage* SlicedStorage<T>::multiply_segments(Context&, const GhostedVector<T>&) const;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
