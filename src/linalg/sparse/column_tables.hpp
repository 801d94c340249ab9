#pragma once

// The hash tables in which a product of matrices collects the columns of one row.

#include <utility>

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

FERRULE_INLINE std::uint32_t slot_of(Column column, int bits) {
  return static_cast<std::uint32_t>(column) * 0x9E3779B1U >> (32 - bits);
}

// A row with at most this many columns has its table in the item's own memory. A longer one takes
// its table from a shared array.
inline constexpr int most_own_columns = 127;
inline constexpr int most_own_bits = 8;

// For a table that is at most half full.
FERRULE_INLINE int bits_for(Index columns) {
  int bits = 4;
  while ((Index{1} << (bits - 1)) <= columns) ++bits;
  return bits;
}

// Numbers a row's columns from 1, in the order in which they come.
template <class Slot>
struct ColumnTable {
  Slot* slots;      // a column's number, or zero
  Column* columns;  // by number
  int bits;
  Index length = 0;

  FERRULE_INLINE Index capacity() const { return (Index{1} << (bits - 1)) - 1; }

  FERRULE_INLINE Index number_of(Column column) {
    std::uint32_t slot = slot_of(column, bits);
    for (Index number = slots[slot]; number != 0; number = slots[slot]) {
      if (columns[number] == column) return number;
      slot = (slot + 1) & (~0U >> (32 - bits));
    }
    slots[slot] = static_cast<Slot>(++length);
    columns[length] = column;
    return length;
  }
};

struct OwnTable {
  std::uint64_t slots[(1 << most_own_bits) / 8];
  Column columns[most_own_columns + 2];

  FERRULE_INLINE ColumnTable<std::uint8_t> open(Index most_columns) {
    const int bits = smaller(most_own_bits, bits_for(most_columns));
    for (int k = 0; k < (1 << bits) / 8; ++k) slots[k] = 0;
    return {reinterpret_cast<std::uint8_t*>(slots), columns, bits};
  }
};

FERRULE_INLINE Index shared_words(int bits) { return Index{3} << (bits - 1) | 1; }

struct SharedTables {
  Span<Column> words;  // zero at first
  Index& words_taken;

  FERRULE_INLINE ColumnTable<Column> open(int bits) const {
    const Index place = atomic_add(words_taken, shared_words(bits));
    return {&words[place], &words[place + (Index{1} << bits)], bits};
  }
};

// For a CPU, which takes row after row and pays dearly for a branch that it cannot foresee. The
// table is so empty that a collision is rare, and no other branch is needed. A column's number is
// its slot, from 1.
struct SparseTable {
  static constexpr int bits = 11;
  static constexpr Index size = Index{1} << bits;
  static constexpr Index most_columns = 400;
  static constexpr Column empty = INT32_MIN;

  Column* slots;
  std::uint16_t* taken;  // the slots, in the order in which they were filled
  Index length = 0;

  FERRULE_INLINE static Index capacity() { return most_columns; }

  FERRULE_INLINE Index number_of(Column column) {
    std::uint32_t slot = slot_of(column, bits);
    const auto differs = [&](Column from) {
      return static_cast<std::uint32_t>(slots[slot] ^ from);
    };
    while (smaller(differs(column), differs(empty)) != 0) slot = (slot + 1) % size;
    taken[length] = static_cast<std::uint16_t>(slot);
    length += slots[slot] == empty ? 1 : 0;
    slots[slot] = column;
    return slot + 1;
  }
};

struct SparseTables {
  Column slots[SparseTable::size];
  std::uint16_t taken[SparseTable::most_columns + 2];

  FERRULE_FORCE_INLINE SparseTables() {  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (Column& slot : slots) slot = SparseTable::empty;
  }

  FERRULE_FORCE_INLINE SparseTable open() { return {slots, taken}; }

  // Calls visit(k, slot, column) for each of the row's columns, and empties the table.
  template <class Visit>
  FERRULE_FORCE_INLINE void close(Index length, const Visit& visit) {
    for (Index k = 0; k < length; ++k)
      visit(k, taken[k], std::exchange(slots[taken[k]], SparseTable::empty));
  }
};

}  // namespace ferrule::detail
