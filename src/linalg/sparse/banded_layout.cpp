#include "linalg/sparse/banded_layout.hpp"

#include <algorithm>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/atomic.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// A set of offsets that all rows add to. It overflows early on an irregular pattern.
struct OffsetSet {
  static constexpr int slots = 8 * max_bands;
  // An offset is stored plus 2³¹, so that zero means an empty slot.
  static constexpr std::uint32_t bias = 1U << 31;

  std::uint32_t slot[slots];
  std::uint32_t count;

  FERRULE_INLINE bool overflowed() const { return atomic_load(count) > max_bands; }

  FERRULE_INLINE void add(Index offset) {
    const std::uint32_t code = static_cast<std::uint32_t>(offset) + bias;
    for (std::uint32_t probe = 0; probe < slots; ++probe) {
      std::uint32_t& candidate = slot[((code * 0x9E3779B1U >> 16) + probe) % slots];
      std::uint32_t found = atomic_load(candidate);
      if (found == 0) found = atomic_compare_exchange(candidate, 0U, code);
      if (found == 0) atomic_add(count, 1U);
      if (found == 0 || found == code || overflowed()) return;
    }
  }
};

struct CollectOffsets {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, OffsetSet& set) const {
    const Index length = pattern.length(row);
    if (length > max_bands) {
      atomic_max(set.count, max_bands + 1U);
      return;
    }
    // Most rows repeat the offsets of the one above, and so need not touch the set.
    const bool as_long_as_above = row > 0 && pattern.length(row - 1) == length;
    for (Index entry = pattern.begin(row); entry < pattern.end(row); ++entry) {
      const Index column = pattern.columns[entry];
      if (as_long_as_above && pattern.columns[entry - length] == column - 1) continue;
      if (set.overflowed()) return;
      set.add(column - row);
    }
  }
};

struct WriteMasks {
  using IsScalarCode = void;
  Index stride;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern,
                                 Span<const std::int32_t> offsets, Span<std::uint8_t> masks) const {
    Index entry = pattern.begin(row);
    const Index end = pattern.end(row);
    unsigned mask = 0;
    for (Index band = 0; band < offsets.size(); ++band) {
      if (entry < end && pattern.columns[entry] - row == offsets[band]) {
        mask |= 1U << band % bands_per_mask;
        ++entry;
      }
      if ((band + 1) % bands_per_mask != 0 && band + 1 < offsets.size()) continue;
      masks[band / bands_per_mask * stride + row] = static_cast<std::uint8_t>(mask);
      mask = 0;
    }
  }
};

struct BandsView {
  Span<const std::int32_t> offsets;
  Span<const std::uint8_t> masks;
  Index stride;

  FERRULE_INLINE bool has(Index band, Index row) const {
    return (masks[band / bands_per_mask * stride + row] >> band % bands_per_mask & 1) != 0;
  }
};

template <class T>
struct LoadBands {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index row, const BandsView& layout, Span<const Index> row_offsets,
                                 Span<const T> csr_values, Span<T> values) const {
    Index entry = row_offsets[row];
    for (Index band = 0; band < layout.offsets.size(); ++band) {
      values[band * layout.stride + row] = layout.has(band, row) ? csr_values[entry++] : T{0};
    }
  }
};

template <class T>
struct UnloadBands {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index row, const BandsView& layout, Span<const Index> row_offsets,
                                 Span<const T> values, Span<T> csr_values) const {
    Index entry = row_offsets[row];
    for (Index band = 0; band < layout.offsets.size(); ++band)
      if (layout.has(band, row)) csr_values[entry++] = values[band * layout.stride + row];
  }
};

auto bands_of(const BandedLayout& layout) {
  return bundle<BandsView>(read(layout.offsets), read(layout.masks), by_value(layout.stride));
}

template <class T>
struct DiffersFromMirror {
  using IsScalarCode = void;

  FERRULE_INLINE bool operator()(Index row, const BandsView& layout, Span<const T> values) const {
    const Index bands = layout.offsets.size();
    bool differs = false;
    for (Index band = 0; band < bands; ++band) {
      if (!layout.has(band, row)) continue;
      const Index column = row + layout.offsets[band];
      const Index mirror = bands - 1 - band;
      differs |= !layout.has(mirror, column) || !(values[band * layout.stride + row] ==
                                                  conj(values[mirror * layout.stride + column]));
    }
    return differs;
  }
};

// Decided on the device, so that new values need no wait and graphs stay valid.
struct PlaceBands {
  bool may_mirror;

  FERRULE_INLINE void operator()(Index asymmetric_rows, const BandsView& layout, Span<Band> bands,
                                 Index& asymmetries) const {
    asymmetries = may_mirror ? asymmetric_rows : 1;
    const Index count = layout.offsets.size();
    for (Index band = count; band < bands.size(); ++band) bands[band] = Band{0, no_offset, 0};
    for (Index band = 0; band < count; ++band) {
      const std::int32_t offset = layout.offsets[band];
      bands[band] = asymmetries == 0 && offset < 0
                        ? Band{(count - 1 - band) * layout.stride + offset, offset, 1}
                        : Band{band * layout.stride, offset, 0};
    }
  }
};

std::vector<std::int32_t> find_offsets(Context& ctx, const Pattern& pattern) {
  Scalar<OffsetSet> set;
  for_each(ctx, {pattern.rows, "layout: diagonals"}, pattern.view(), update(set), CollectOffsets{});
  const OffsetSet found = set.to_host();
  std::vector<std::int32_t> offsets;
  if (found.count > max_bands) return offsets;
  for (const std::uint32_t code : found.slot) {
    if (code != 0) offsets.push_back(static_cast<std::int32_t>(code - OffsetSet::bias));
  }
  std::sort(offsets.begin(), offsets.end());
  return offsets;
}

}  // namespace

std::shared_ptr<const BandedLayout> BandedLayout::fit(Context& ctx, const Pattern& pattern) {
  const std::vector<std::int32_t> offsets = find_offsets(ctx, pattern);
  const Index bands = std::ssize(offsets);
  if (bands == 0 || bands * pattern.rows > 2 * pattern.nnz()) return nullptr;
  // The extra keeps the diagonals of a power-of-two grid out of each other's cache sets.
  const Index stride = (divide_up(pattern.rows, 32) + 9) * 32;
  const bool symmetric = pattern.rows == pattern.cols &&
                         std::equal(offsets.begin(), offsets.end(), offsets.rbegin(),
                                    [](std::int32_t a, std::int32_t b) { return a == -b; });
  BandedLayout layout{Array<std::int32_t>(offsets),
                      Array<std::uint8_t>(divide_up(bands, bands_per_mask) * stride), stride,
                      static_cast<std::uint32_t>(pattern.cols), symmetric};
  for_each(ctx, {pattern.rows, "layout: masks"}, pattern.view(), read(layout.offsets),
           write(layout.masks), WriteMasks{stride});
  return std::make_shared<BandedLayout>(std::move(layout));
}

template <Number T>
BandedStorage<T>::BandedStorage(std::shared_ptr<const BandedLayout> layout)
    : layout_(std::move(layout)),
      bands_(divide_up(layout_->offsets.size(), bands_per_mask) * bands_per_mask),
      values_(layout_->offsets.size() * layout_->stride) {}

template <Number T>
void BandedStorage<T>::load(Context& ctx, const Pattern& pattern, const Vector<T>& values) {
  const auto layout = bands_of(*layout_);
  for_each(ctx, {pattern.rows, "layout: values"}, layout, read(pattern.offsets), read(values),
           write(values_), LoadBands<T>{});
  const bool may_mirror = layout_->offsets_are_symmetric;
  sum(ctx, {may_mirror ? pattern.rows : 0, "layout: symmetry"},
      finish(PlaceBands{may_mirror}, layout, write(bands_), write(asymmetries_)), layout,
      read(values_), DiffersFromMirror<T>{});
}

template <Number T>
void BandedStorage<T>::unload(Context& ctx, const Pattern& pattern, Vector<T>& values) const {
  for_each(ctx, {pattern.rows, "layout: CSR values"}, bands_of(*layout_), read(pattern.offsets),
           read(values_), write(values), UnloadBands<T>{});
}

#define INSTANTIATE(T) template class BandedStorage<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
