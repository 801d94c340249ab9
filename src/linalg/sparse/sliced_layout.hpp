#pragma once

// Storage for any matrix. Pieces, which are rows or segments of long rows, are stored in slices of
// 32, with entry k of each piece side by side. Within a slice the pieces lie longest first, so a
// GPU never fetches the padding.

#include <ferrule/parallel/sort.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/sparse/pattern.hpp"
#include "linalg/sparse/product_input.hpp"
#include "linalg/sparse/row_order.hpp"

namespace ferrule::detail {

inline constexpr int slice_size = 32;

// A row with more segments than this has its runs summed by a kernel of their own.
inline constexpr int few_segments = 4;

struct alignas(16) Slice {
  Index start;
  Column lowest_column;
  bool is_wide;  // its columns span more than 16 bits
  bool has_rows_in_segments;
};

struct alignas(2) PieceShape {
  static constexpr std::uint8_t in_segments = 255;

  std::uint8_t length;  // or `in_segments`
  std::uint8_t place;   // in its slice
};

struct SlicedLayout {
  Index first_segment = 0;  // the piece after the rows, which are padded to whole slices
  Index segments = 0;
  Index longest_row = 0;
  bool is_uneven = false;  // rows much longer than their neighbours are in segments too

  Array<Slice> slices;
  Array<PieceShape> shapes;
  Array<std::uint8_t> lengths_by_place;
  Array<Index> piece_entries;  // each piece's first CSR entry
  // Each entry's distance from its slice's lowest column. Only wide slices read the high half.
  Array<std::uint16_t> low_halves;
  Array<std::uint16_t> high_halves;
  Array<Index> row_segments;  // offsets, like CSR's; empty if there are no segments

  Array<SortPosition> segment_order;  // which segment each of their pieces is
  Array<std::uint8_t> run_lengths;    // at each run's first segment; empty if no row has many

  SlicedLayout(Context& ctx, const Pattern& pattern);

 private:
  void cut_into_segments(Context& ctx, const Pattern& pattern, bool evict_outliers, bool has_runs);
};

template <class T>
struct SlicedRows {
  using Value = T;
  static constexpr int resident_blocks = sizeof(T) <= 8 ? 6 : 0;

  // For a matrix so small that one row's wait counts, and registers do not.
  static constexpr int small_matrix_depth = sizeof(T) <= 8 ? 32 : 16;
  static constexpr int small_matrix_resident_blocks = 1;
  static constexpr int most_held_entries = sizeof(T) <= 8 ? 48 : 24;

  Span<const Slice> slices;
  Span<const PieceShape> shapes;
  Span<const std::uint8_t> lengths_by_place;
  Span<const std::uint16_t> low_halves;
  Span<const std::uint16_t> high_halves;
  Span<const T> values;
  Span<const Index> row_segments;
  Span<const T> segment_sums;

  // The loads for `Depth` entries come together, so that a GPU has them in flight at once. It can
  // go on from the total of some entries.
  template <int Depth = 4, class Input>
  FERRULE_INLINE T times(Index piece, const Input& x, int done = 0, T total = T{0}) const {
    const PieceShape shape = shapes[piece];
    const Slice slice = slices[static_cast<Index>(static_cast<std::uint64_t>(piece) / slice_size)];
    if (shape.length == PieceShape::in_segments) return sum_of_segments(piece);
    Index position = slice.start + shape.place + Index{done} * slice_size;
    FERRULE_DO_NOT_UNROLL
    for (int left = shape.length - done; left > 0;
         left -= Depth, position += Index{Depth} * slice_size) {
      // A GPU has few flags for conditional loads, so a deep unrolling repeats its last entry
      // instead.
      const auto loads = [left](int k) { return Depth > 4 || k < left; };

      std::uint32_t low[Depth];
      std::uint32_t high[Depth];
      T entries[Depth];
      T factors[Depth];
      FERRULE_UNROLL
      for (int k = 0; k < Depth; ++k) {
        const int step = (Depth > 4 ? smaller(k, left - 1) : k) * slice_size;
        low[k] = loads(k) ? load_once(low_halves[position + step]) : 0;
        high[k] = loads(k) && slice.is_wide ? load_once(high_halves[position + step]) : 0;
        entries[k] = loads(k) ? load_once(values[position + step]) : T{0};
      }
      FERRULE_UNROLL
      for (int k = 0; k < Depth; ++k) {
        factors[k] = loads(k) ? x(slice.lowest_column + low[k] + (high[k] << 16)) : T{0};
      }
      FERRULE_UNROLL
      for (int k = 0; k < Depth; ++k) {
        const T term = entries[k] * factors[k];
        total += Depth <= 4 || k < left ? term : T{0};
      }
    }
    return total;
  }

  FERRULE_INLINE int length(Index piece) const { return shapes[piece].length; }

  FERRULE_INLINE RowEntry<T> entry(Index piece, int k) const {
    const Slice slice = slices[piece / slice_size];
    const Index position = slice.start + shapes[piece].place + Index{k} * slice_size;
    const std::uint32_t high = slice.is_wide ? high_halves[position] : 0;
    return {values[position], slice.lowest_column + low_halves[position] + (high << 16)};
  }

  // The same sums for a run of rows, several side by side, which suits a CPU.
  template <class Input>
  void times_run(Index first, Index count, const Input& x, T* totals) const;

  // In a row of many segments, each run's sum has replaced that of its first segment.
  FERRULE_INLINE T sum_of_segments(Index row) const {
    const Index first = row_segments[row];
    const Index end = row_segments[row + 1];
    const Index step = end - first > few_segments ? run_size : 1;
    T total{0};
    for (Index segment = first; segment < end; segment += step) total += segment_sums[segment];
    return total;
  }
};

template <Number T>
class SlicedStorage {
 public:
  explicit SlicedStorage(std::shared_ptr<const SlicedLayout> layout)
      : layout_(std::move(layout)), values_(layout_->low_halves.size()) {}

  void load(Context& ctx, const Vector<T>& values);

  Index longest_row() const { return layout_->longest_row; }
  bool has_segments() const { return layout_->segments > 0; }

  // Queues the products of the segments with x. The result is good for one kernel, with that x.
  template <class Argument>
  auto rows(Context& ctx, const Argument& x) const {
    Storage* sums = layout_->segments > 0 ? multiply_segments(ctx, x) : nullptr;
    return rows_with(Access<const T>(sums, layout_->segments, Intent::read));
  }

 private:
  template <class Argument>
  Storage* multiply_segments(Context& ctx, const Argument& x) const;

  auto rows_with(const Access<const T>& segment_sums) const {
    return bundle<SlicedRows<T>>(read(layout_->slices), read(layout_->shapes),
                                 read(layout_->lengths_by_place), read(layout_->low_halves),
                                 read(layout_->high_halves), read(values_),
                                 read(layout_->row_segments), segment_sums);
  }

  std::shared_ptr<const SlicedLayout> layout_;
  Array<T> values_;
};

}  // namespace ferrule::detail
