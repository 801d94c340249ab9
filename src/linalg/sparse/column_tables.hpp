#pragma once

// The hash tables in which a product of matrices collects the columns of one row.

#include "linalg/sparse/pattern.hpp"
#include "parallel/lanes.hpp"

namespace ferrule::detail {

FERRULE_INLINE std::uint32_t slot_of(Column column, int bits) {
  return static_cast<std::uint32_t>(column) * 0x9E3779B1U >> (32 - bits);
}

// It is no column, and above every one.
inline constexpr Column no_column = INT32_MAX;

// Whether a row's sums fit a table of so many slots.
FERRULE_INLINE bool fits(Index columns, Index slots) { return 8 * columns <= 7 * slots; }

FERRULE_INLINE int bits_for(Index columns) {
  int bits = 4;
  while (!fits(columns, Index{1} << bits)) ++bits;
  return bits;
}

// The lanes of a row fill it together. Its functions are collective.
template <class T, bool HasSums>
struct RowTable {
  using Slot = std::uint32_t;
  Column* columns;
  T* sums;
  int bits;
  Slot found = 0;  // the columns that this lane has entered
  bool is_full = false;

  FERRULE_INLINE Slot size() const { return Slot{1} << bits; }

  FERRULE_INLINE void clear(Lanes lanes) const {
    for (Slot slot = lanes.own(); slot < size(); slot += lanes.count()) {
      columns[slot] = no_column;
      if (HasSums) sums[slot] = T{0};
    }
    Lanes::meet();
  }

  // It takes a slot for a new column. A table for sums has room for all, and another counts as full
  // once a search has been long.
  FERRULE_INLINE Slot slot_for(Column column, bool is_wanted) {
    Slot slot = slot_of(column, bits);
    bool is_open = is_wanted && !is_full;
    for (Slot probes = 0; Lanes::in_any_row(is_open); ++probes) {
      Column there = is_open ? atomic_load(columns[slot]) : column;
      if (there == no_column) there = atomic_compare_exchange(columns[slot], no_column, column);
      found += there == no_column ? 1 : 0;
      is_open = there != no_column && there != column;
      if (!HasSums && is_open && probes == size() / 4) is_full = true;
      is_open &= !is_full;
      if (is_open) slot = (slot + 1) & (size() - 1);
    }
    return slot;
  }

  // Moves the columns and their sums to the front.
  FERRULE_INLINE void compact(Lanes lanes) const {
    Slot next = 0;
    for (Slot first = 0; Lanes::in_any_row(first < size()); first += lanes.count()) {
      const Slot slot = first + lanes.own();
      const Column column = slot < size() ? atomic_load(columns[slot]) : no_column;
      const T sum = column != no_column ? sums[slot] : T{0};
      Lanes::meet();
      const Slot to = lanes.number_if(column != no_column, next);
      if (column == no_column) continue;
      columns[to] = column;
      sums[to] = sum;
    }
    Lanes::meet();
  }

  // Batcher's bitonic sort, in the form that moves the larger one up at each comparison.
  FERRULE_INLINE void sort(Lanes lanes, Slot length) const {
    for (Slot half = 1; Lanes::in_any_row(half < length); half *= 2) {
      for (Slot distance = half; distance > 0; distance /= 2) {
        for (Slot pair = lanes.own(); pair < length; pair += lanes.count()) {
          const Slot low = pair + (pair & -distance);
          if (low >= length) break;
          const Slot high = low ^ (distance == half ? 2 * half - 1 : distance);
          if (high < length && columns[high] < columns[low]) exchange(low, high);
        }
        Lanes::meet();
      }
    }
  }

  FERRULE_INLINE void exchange(Slot a, Slot b) const {
    const Column column = columns[a];
    const T sum = sums[a];
    columns[a] = columns[b];
    sums[a] = sums[b];
    columns[b] = column;
    sums[b] = sum;
  }
};

// A table in a GPU's fast memory, with 2^LaneBits slots for each lane. Another device's is the
// item's own, and as large as that of the most lanes.
template <class T, int LaneBits, bool HasSums>
struct OwnTable {
  // The gap keeps the rows of a wavefront out of each other's banks.
  static constexpr int slots_per_lane = (1 << LaneBits) + 1;
  static constexpr int slots =
      slots_per_lane * (Lanes::are_parallel ? threads_per_block : Lanes::most);

  struct Memory {
    // As bytes, so that a complex type's constructor does not clear them all.
    alignas(T) unsigned char sums[(HasSums ? slots : 1) * sizeof(T)];
    Column columns[slots];
  };

  FERRULE_INLINE RowTable<T, HasSums> open(Lanes lanes) {
#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
    __shared__ Memory memory;
    const int bits = LaneBits + __ffs(lanes.count()) - 1;
#else
    const int bits = LaneBits + 5;
#endif
    const int first = lanes.first_thread() * slots_per_lane;
    return {memory.columns + first, reinterpret_cast<T*>(memory.sums) + (HasSums ? first : 0),
            bits};
  }

#if !(FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER)
  Memory memory;
#endif
};

// Long rows take their tables from these arrays.
template <class T>
struct SharedTables {
  Span<Column> columns;
  Span<T> sums;
  Index& slots_taken;

  // Collective. It returns the other table unless this row needs one.
  template <class Table>
  FERRULE_INLINE Table open_if(Lanes lanes, bool is_needed, int bits, const Table& other) const {
    if (!Lanes::in_any_row(is_needed)) return other;
    const Index place = lanes.from(
        0, is_needed && lanes.is_first() ? atomic_add(slots_taken, Index{1} << bits) : 0);
    if (!is_needed) return other;
    return {columns.data() + place, sums.data() + (sums.empty() ? 0 : place), bits};
  }
};

}  // namespace ferrule::detail
