#pragma once

// Storage for any matrix. Pieces, which are rows or segments of long rows, are stored in slices of
// 32, with entry k of each piece side by side. Within a slice the pieces lie longest first, so a
// GPU never fetches the padding.

#include <ferrule/parallel/sort.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/sparse/pattern.hpp"
#include "linalg/sparse/product_input.hpp"

namespace ferrule::detail {

inline constexpr int slice_size = 32;

// These two fix how a row is summed, and so the bits of a product. A row is cut into segments, and
// the segments into runs. Each segment, then each run, then the row is summed from the left.
inline constexpr int segment_size = 128;
inline constexpr int run_size = 64;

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

  Span<const Slice> slices;
  Span<const PieceShape> shapes;
  Span<const std::uint8_t> lengths_by_place;
  Span<const std::uint16_t> low_halves;
  Span<const std::uint16_t> high_halves;
  Span<const T> values;
  Span<const Index> row_segments;
  Span<const T> segment_sums;

  // The loads for `Depth` entries come together, so that a GPU has them in flight at once.
  template <int Depth = 4, class Input>
  FERRULE_INLINE T times(Index piece, const Input& x) const {
    const PieceShape shape = shapes[piece];
    const Slice slice = slices[static_cast<Index>(static_cast<std::uint64_t>(piece) / slice_size)];
    if (shape.length == PieceShape::in_segments) return sum_of_segments(piece);
    T total{0};
    Index position = slice.start + shape.place;
    FERRULE_DO_NOT_UNROLL
    for (int left = shape.length; left > 0; left -= Depth, position += Index{Depth} * slice_size) {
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

  // The same sums for a run of rows, several side by side, which suits a CPU. Padding holds zero,
  // and adding 0·x changes no bit of a sum that began at +0, unless it makes it NaN.
  template <class Input>
  FERRULE_FORCE_INLINE void times_run(Index first, Index count, const Input& x, T* totals) const {
    constexpr int width = is_complex<T> ? 2 : 8;
    bool has_segments = false;
    for (Index top = first - first % slice_size; top < first + count; top += slice_size) {
      const Slice slice = slices[top / slice_size];
      fetch_slice(top / slice_size + 1);
      has_segments |= slice.has_rows_in_segments;
      const std::uint8_t* lengths = lengths_by_place.data() + top;
      T sums[slice_size];
      for (int place = 0; place < slice_size; place += width) {
        if (slice.is_wide) {
          side_by_side<width, true>(slice, place, lengths[place], x, sums + place);
        } else {
          side_by_side<width, false>(slice, place, lengths[place], x, sums + place);
        }
      }
      for (Index row = larger(top, first); row < smaller(top + slice_size, first + count); ++row) {
        totals[row - first] = sums[shapes[row].place];
      }
    }
    if (!has_segments && !has_nan(totals, count)) return;
    for (Index k = 0; k < count; ++k) {
      if (is_nan(totals[k]) || shapes[first + k].length == PieceShape::in_segments) {
        totals[k] = times<1>(first + k, x);
      }
    }
  }

  // A CPU does not foresee the strides within a slice. This fetches padding too, which would push a
  // small matrix out of the cache.
  FERRULE_FORCE_INLINE void fetch_slice(Index number) const {
    constexpr Index most_cached_slots = Index{1} << 20;
    if (number + 1 >= slices.size() || values.size() <= most_cached_slots) return;
    constexpr Index line = 64;
    const Index end = slices[number + 1].start;
    for (Index at = slices[number].start; at < end; at += slice_size) {
      for (Index k = 0; k < slice_size; k += line / sizeof(T)) fetch_ahead(values.data() + at + k);
      fetch_ahead(low_halves.data() + at);
    }
  }

  template <int Width, bool IsWide, class Input>
  FERRULE_FORCE_INLINE void side_by_side(const Slice& slice, int place, int length, const Input& x,
                                         T* totals) const {
    T sums[Width] = {};
    const Index start = slice.start + place;
    for (Index at = start; at < start + Index{length} * slice_size; at += slice_size) {
      for (int r = 0; r < Width; ++r) {
        const Index distance = low_halves[at + r] | (IsWide ? Index{high_halves[at + r]} << 16 : 0);
        sums[r] += values[at + r] * x(slice.lowest_column + distance);
      }
    }
    for (int r = 0; r < Width; ++r) totals[r] = sums[r];
  }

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
  explicit SlicedStorage(SlicedLayout layout)
      : layout_(std::move(layout)), values_(layout_.low_halves.size()) {}

  void load(Context& ctx, const Vector<T>& values);

  bool has_segments() const { return layout_.segments > 0; }

  // Queues the products of the segments with x. The result is good for one kernel, with that x.
  template <class Argument>
  auto rows(Context& ctx, const Argument& x) const {
    Storage* sums = layout_.segments > 0 ? multiply_segments(ctx, x) : nullptr;
    return rows_with(Access<const T>(sums, layout_.segments, Intent::read));
  }

 private:
  template <class Argument>
  Storage* multiply_segments(Context& ctx, const Argument& x) const;

  auto rows_with(const Access<const T>& segment_sums) const {
    return bundle<SlicedRows<T>>(read(layout_.slices), read(layout_.shapes),
                                 read(layout_.lengths_by_place), read(layout_.low_halves),
                                 read(layout_.high_halves), read(values_),
                                 read(layout_.row_segments), segment_sums);
  }

  SlicedLayout layout_;
  Array<T> values_;
};

}  // namespace ferrule::detail
