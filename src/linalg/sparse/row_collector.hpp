#pragma once

// A CPU's way to make one row after another of a product of matrices. It pays dearly for a branch
// that it cannot foresee, such as the end of each short row of the right factor. So it first lists
// the terms, in runs of a fixed length, and then enters them in a hash table in one loop. The table
// is so empty that a collision is rare.

#include <cstring>
#include <utility>

#include "linalg/sparse/column_tables.hpp"

namespace ferrule::detail {

template <class T, bool HasSums>
class RowCollector {
 public:
  static constexpr Index most_columns = 400;

  // Entries of the right factor, and the number that multiplies them.
  struct Terms {
    Index begin;
    Index end;
    T factor;
  };

  // Adds terms_of(entry) for each entry of the left factor's row, and returns how many columns they
  // have. It stops once those are too many. The table must be empty.
  template <class TermsOf>
  FERRULE_FORCE_INLINE Index collect(Index first, Index last, Span<const Column> columns,
                                     const T* values, const TermsOf& terms_of) {
    Index listed = 0;
    for (Index entry = first; entry < last; ++entry) {
      const Terms terms = terms_of(entry);
      Index k = terms.begin;
      do {
        const Index count = smaller(run, terms.end - k);
        if (k <= columns.size() - run) [[likely]] {
          list(columns.data(), values, k, run, terms.factor, listed);
        } else {
          list(columns.data(), values, k, count, terms.factor, listed);
        }
        listed += count;
        if (listed > batch - run) [[unlikely]] {
          enter(std::exchange(listed, 0));
          if (length_ > most_columns) return length_;
        }
        k += run;
      } while (k < terms.end);
    }
    enter(listed);
    return length_;
  }

  FERRULE_FORCE_INLINE T sum_in(Column column) const { return sums_[find(key_of(column))]; }

  // Each of these three empties the table.

  FERRULE_FORCE_INLINE void clear() {
    drain([](auto... /*unused*/) {});
  }

  FERRULE_FORCE_INLINE void move_to(Column* columns, T* sums) {
    drain([&](Index k, Column column, T sum) {
      columns[k] = column;
      sums[k] = sum;
    });
  }

  // A column's place is the number of those below it, which takes no branch to count.
  FERRULE_FORCE_INLINE void move_in_order_to(Column* columns, T* sums) {
    using Run [[gnu::vector_size(16)]] = Column;
    constexpr Index width = sizeof(Run) / sizeof(Column);
    Column found[most_columns + 2 * width];
    Column places[most_columns + 2 * width];
    for (Index k = 0; k < length_; ++k) found[k] = column_of(keys_[taken_[k]]);
    for (Index k = 0; k < 2 * width; ++k) found[length_ + k] = 0;
    for (Index first = 0; first < length_; first += 2 * width) {
      Run own[2];
      Run below[2] = {};
      std::memcpy(own, found + first, sizeof own);
      for (Index k = 0; k < length_; ++k) {
        below[0] -= found[k] < own[0];
        below[1] -= found[k] < own[1];
      }
      std::memcpy(places + first, below, sizeof below);
    }
    drain([&](Index k, Column column, T sum) {
      columns[places[k]] = column;
      sums[places[k]] = sum;
    });
  }

 private:
  using Slot = std::uint32_t;
  using Key = std::uint32_t;  // zero in an empty slot
  static constexpr int bits = 11;
  static constexpr Slot slots = 1 << bits;
  static constexpr Index run = 8;
  static constexpr Index batch = 512;
  static_assert(most_columns + batch < slots / 2);

  // A ghost's column may be negative.
  FERRULE_FORCE_INLINE static Key key_of(Column column) { return column ^ (1U << 31); }
  FERRULE_FORCE_INLINE static Column column_of(Key key) {
    return static_cast<Column>(key ^ (1U << 31));
  }

  FERRULE_FORCE_INLINE void list(const Column* __restrict columns, const T* __restrict values,
                                 Index first, Index count, T factor, Index to) {
    for (Index k = 0; k < count; ++k) listed_keys_[to + k] = key_of(columns[first + k]);
    if constexpr (HasSums) {
      for (Index k = 0; k < count; ++k) listed_terms_[to + k] = factor * values[first + k];
    }
  }

  // The product is zero for this key and for an empty slot, which makes one test of the two.
  FERRULE_FORCE_INLINE Slot find(Key key) const {
    Slot slot = slot_of(static_cast<Column>(key), bits);
    while (std::uint64_t{keys_[slot]} * (keys_[slot] ^ key) != 0) [[unlikely]]
      slot = (slot + 1) % slots;
    return slot;
  }

  // Inlined, it would take the registers that the listing needs.
  [[gnu::noinline]] void enter(Index count) {
    Index length = length_;
    for (Index k = 0; k < count; ++k) {
      const Key key = listed_keys_[k];
      const Slot slot = find(key);
      const Key before = std::exchange(keys_[slot], key);
      taken_[length] = static_cast<std::uint16_t>(slot);
      length += before == 0 ? 1 : 0;
      if constexpr (HasSums) sums_[slot] += listed_terms_[k];
    }
    length_ = length;
  }

  template <class Visit>
  FERRULE_FORCE_INLINE void drain(const Visit& visit) {
    const Index length = std::exchange(length_, 0);
    for (Index k = 0; k < length; ++k) {
      const Slot slot = taken_[k];
      visit(k, column_of(std::exchange(keys_[slot], 0)),
            HasSums ? std::exchange(sums_[slot], T{0}) : T{0});
    }
  }

  Key keys_[slots] = {};
  T sums_[HasSums ? slots : 1] = {};
  std::uint16_t taken_[most_columns + batch + 1] = {};  // the slots, as they were filled
  Index length_ = 0;
  Key listed_keys_[batch] = {};
  T listed_terms_[HasSums ? batch : 1] = {};
};

}  // namespace ferrule::detail
