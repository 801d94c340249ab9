#pragma once

// Storage for matrices whose entries lie on a few diagonals, as those of structured grids do. It
// keeps no column indices, and reads a Hermitian matrix's lower triangle from its upper one.

#include <ferrule/parallel/scalar.hpp>
#include <ferrule/portable/detail/loads.hpp>
#include <optional>

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

// One byte for each row says which of eight diagonals have an entry there.
inline constexpr int bands_per_mask = 8;

struct BandedLayout {
  Array<std::int32_t> offsets;  // column − row of each diagonal, ascending
  Array<std::uint8_t> masks;    // [diagonal / 8][row]
  Index stride;                 // from one diagonal, or one plane of masks, to the next
  bool offsets_are_symmetric;

  // None if the pattern has too many diagonals, or too many gaps in them.
  static std::optional<BandedLayout> fit(Context& ctx, const Pattern& pattern);
};

// Where a product finds a diagonal: row i's entry is values[position + i].
struct alignas(16) Band {
  Index position;
  std::int32_t offset;
  std::int32_t is_mirrored;
};

template <class T>
struct BandedRows {
  using Value = T;
  static constexpr int resident_blocks = 0;  // any limit makes it spill
  Span<const Band> bands;
  Span<const std::uint8_t> masks;
  Span<const T> values;
  Index stride;

  FERRULE_INLINE T times(Index row, Span<const T> x) const {
    T total{0};
    Index mask_position = row;
    for (Index first = 0; first < bands.size(); first += bands_per_mask, mask_position += stride) {
      const unsigned mask = load_once(masks[mask_position]);
      // All loads come first, so that a GPU has them in flight together.
      T entries[bands_per_mask];
      T factors[bands_per_mask];
      FERRULE_UNROLL
      for (int k = 0; k < bands_per_mask; ++k) {
        entries[k] = factors[k] = T{0};
        if ((mask >> k & 1) == 0) continue;
        const Band band = bands[first + k];
        entries[k] = load_shared(values[band.position + row]);
        factors[k] = load_shared(x[row + band.offset]);
        if (band.is_mirrored != 0) entries[k] = conj(entries[k]);
      }
      // A gap adds 0·0, which changes no bit of a sum that began at +0.
      FERRULE_UNROLL
      for (int k = 0; k < bands_per_mask; ++k) total += entries[k] * factors[k];
    }
    return total;
  }

  // The same sums for a run of rows, a diagonal at a time, which a CPU vectorises.
  FERRULE_FORCE_INLINE void times_run(Index first, Index count, Span<const T> x, T* totals) const {
    constexpr Index width = 128 / sizeof(T);
    Index done = 0;
    for (; done + width <= count; done += width) {
      const Index row = first + done;
      T sums[width] = {};
      for (Index group = 0; group * bands_per_mask < bands.size(); ++group) {
        const std::uint8_t* mask = &masks[group * stride + row];
        std::uint8_t in_any = 0;
        std::uint8_t in_all = 0xff;
        for (Index r = 0; r < width; ++r) {
          in_any |= mask[r];
          in_all &= mask[r];
        }
        for (int k = 0; in_any >> k != 0; ++k) {
          if ((in_any >> k & 1) == 0) continue;
          add_band<width>(bands[group * bands_per_mask + k], row, x,
                          (in_all >> k & 1) != 0 ? nullptr : mask, k, sums);
        }
      }
      for (Index r = 0; r < width; ++r) totals[done + r] = sums[r];
    }
    for (; done < count; ++done) totals[done] = times(first + done, x);
  }

  // With no masks, every row has an entry.
  template <Index Width>
  FERRULE_FORCE_INLINE void add_band(const Band& band, Index row, Span<const T> x,
                                     const std::uint8_t* mask, int bit, T (&sums)[Width]) const {
    const auto term = [&](Index r) {
      const T entry = values[band.position + row + r];
      return (band.is_mirrored != 0 ? conj(entry) : entry) * x[row + r + band.offset];
    };
    if (mask == nullptr) {
      for (Index r = 0; r < Width; ++r) sums[r] += term(r);
      return;
    }
    T terms[Width];
    for (Index r = 0; r < Width; ++r) terms[r] = (mask[r] >> bit & 1) != 0 ? term(r) : T{0};
    for (Index r = 0; r < Width; ++r) sums[r] += terms[r];
  }
};

template <Number T>
class BandedStorage {
 public:
  explicit BandedStorage(BandedLayout layout);

  // It neither waits nor, after the first call, allocates.
  void load(Context& ctx, const Pattern& pattern, const Vector<T>& values);
  Index bands() const { return bands_.size(); }
  bool is_exactly_hermitian() const { return asymmetries_.to_host() == 0; }

  auto rows() const {
    return bundle<BandedRows<T>>(read(bands_), read(layout_.masks), read(values_),
                                 by_value(layout_.stride));
  }

 private:
  BandedLayout layout_;
  Array<Band> bands_;
  Array<T> values_;
  Scalar<Index> asymmetries_;
};

}  // namespace ferrule::detail
