#pragma once

// Storage for matrices whose entries lie on a few diagonals, as those of structured grids do. It
// keeps no column indices, and reads a Hermitian matrix's lower triangle from its upper one.

#include <ferrule/parallel/scalar.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/sparse/pattern.hpp"
#include "linalg/sparse/product_input.hpp"

namespace ferrule::detail {

// One byte for each row says which of eight diagonals have an entry there. A product takes that
// many diagonals at a time.
inline constexpr int bands_per_mask = 8;
inline constexpr int max_bands = 128;

struct BandedLayout {
  Array<std::int32_t> offsets;  // column − row of each diagonal, ascending
  Array<std::uint8_t> masks;    // [diagonal / 8][row]
  Index stride;                 // from one diagonal, or one plane of masks, to the next
  std::uint32_t cols;
  bool offsets_are_symmetric;

  // Null if the pattern has too many diagonals, or too many gaps in them.
  static std::shared_ptr<const BandedLayout> fit(Context& ctx, const Pattern& pattern);
};

// Where a product finds a diagonal: row i's entry is values[position + i].
struct alignas(16) Band {
  Index position;
  std::int32_t offset;
  std::int32_t is_mirrored;

  template <class T>
  FERRULE_INLINE T oriented(T stored) const {
    return is_mirrored != 0 ? conj(stored) : stored;
  }
};

// The offset of the diagonals that fill up the table. It lies outside every matrix.
inline constexpr std::int32_t no_offset = INT32_MIN;

// A gap holds zero, and adding 0·x changes no bit of a sum that began at +0, unless x is infinite
// or NaN. So only a row whose sum is NaN reads its masks.
template <class T>
struct BandedRows {
  using Value = T;
  static constexpr int resident_blocks = 0;  // any limit makes it spill
  static constexpr int small_matrix_depth = bands_per_mask;
  static constexpr int small_matrix_resident_blocks = 0;
  static constexpr int most_held_entries = bands_per_mask;
  Span<const Band> bands;
  Span<const std::uint8_t> masks;
  Span<const T> values;
  Index stride;
  std::uint32_t cols;

  // It always has the loads of one mask in flight, whatever depth its caller asks for. It can go on
  // from the total of some masks.
  template <int /*Depth*/ = bands_per_mask, class Input>
  FERRULE_INLINE T times(Index row, const Input& x, int done = 0, T total = T{0}) const {
    for (int first = done; first < static_cast<int>(bands.size()); first += bands_per_mask) {
      // All loads come first, so that a GPU has them in flight together.
      T entries[bands_per_mask];
      T factors[bands_per_mask];
      FERRULE_UNROLL
      for (int k = 0; k < bands_per_mask; ++k) {
        // Otherwise a GPU fetches the position only once it has the offset.
        const Band band = load_whole(bands[first + k]);
        const std::uint32_t column = static_cast<std::uint32_t>(row) + band.offset;
        entries[k] = column < cols ? entry_of(band, row) : T{0};
        factors[k] = column < cols ? x(column) : T{0};
      }
      FERRULE_UNROLL
      for (int k = 0; k < bands_per_mask; ++k) total += entries[k] * factors[k];
    }
    return is_nan(total) ? times_without_gaps(row, x) : total;
  }

  FERRULE_INLINE int length(Index /*row*/) const { return static_cast<int>(bands.size()); }

  FERRULE_INLINE RowEntry<T> entry(Index row, int k) const {
    const Band band = bands[k];
    const std::uint32_t column = static_cast<std::uint32_t>(row) + band.offset;
    if (column >= cols) return {T{0}, static_cast<std::uint32_t>(row)};
    return {entry_of(band, row), column};
  }

  // The same sums for a run of rows, a diagonal at a time, which a CPU vectorises.
  template <class Input>
  FERRULE_FORCE_INLINE void times_run(Index first, Index count, const Input& x, T* totals) const {
    Index used = bands.size();
    while (bands[used - 1].offset == no_offset) --used;
    constexpr Index width = 128 / sizeof(T);
    const T* runs[max_bands];
    bool is_regular = count % width == 0;
    for (Index k = 0; k < used; ++k) {
      runs[k] = x.run(first + bands[k].offset, count);
      is_regular &= runs[k] != nullptr;
    }
    if (is_regular) {
      for (Index done = 0; done < count; done += width) {
        const Index row = first + done;
        T sums[width] = {};
        x.fetch_later(row + bands[used - 1].offset);
        for (Index k = 0; k < used; ++k) {
          const Band band = bands[k];
          // Through the span, g++ would load the entries one by one.
          const T* entries = values.data() + band.position + row;
          const T* factors = runs[k] + done;
          if (band.is_mirrored == 0) fetch_later_rows(values, band.position + row);
          for (Index r = 0; r < width; ++r) sums[r] += band.oriented(entries[r]) * factors[r];
        }
        for (Index r = 0; r < width; ++r) totals[done + r] = sums[r];
      }
    } else {
      for (Index r = 0; r < count; ++r) totals[r] = T{0};
      for (Index k = 0; k < used; ++k) {
        const Band band = bands[k];
        const Index column = first + band.offset;
        for (Index r = larger<Index>(-column, 0); r < smaller(count, cols - column); ++r) {
          totals[r] += entry_of(band, first + r) * x(column + r);
        }
      }
    }
    if (!has_nan(totals, count)) return;
    for (Index r = 0; r < count; ++r) totals[r] = times_without_gaps(first + r, x);
  }

  FERRULE_INLINE T entry_of(const Band& band, Index row) const {
    return band.oriented(load_shared(values[band.position + row]));
  }

  template <class Input>
  FERRULE_INLINE T times_without_gaps(Index row, const Input& x) const {
    T total{0};
    FERRULE_DO_NOT_UNROLL
    for (int k = 0; k < static_cast<int>(bands.size()); ++k) {
      if ((masks[k / bands_per_mask * stride + row] >> k % bands_per_mask & 1) == 0) continue;
      total += entry_of(bands[k], row) * x(row + bands[k].offset);
    }
    return total;
  }
};

template <Number T>
class BandedStorage {
 public:
  explicit BandedStorage(std::shared_ptr<const BandedLayout> layout);

  // It neither waits nor, after the first call, allocates.
  void load(Context& ctx, const Pattern& pattern, const Vector<T>& values);
  void unload(Context& ctx, const Pattern& pattern, Vector<T>& values) const;
  bool is_exactly_hermitian() const { return asymmetries_.to_host() == 0; }

  auto rows() const {
    return bundle<BandedRows<T>>(read(bands_), read(layout_->masks), read(values_),
                                 by_value(layout_->stride), by_value(layout_->cols));
  }

 private:
  std::shared_ptr<const BandedLayout> layout_;
  Array<Band> bands_;
  Array<T> values_;
  Scalar<Index> asymmetries_;
};

}  // namespace ferrule::detail
