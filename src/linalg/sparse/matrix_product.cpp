// An item makes one row of the product in a hash table: once to count its columns, and once to sum.

#include "linalg/sparse/matrix_product.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/parallel/scan.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/several_sums.hpp"

namespace ferrule::detail {
namespace {

// A table of at most 2^own_bits slots is the item's own. A larger one comes from a shared array.
constexpr int own_bits = 7;
constexpr Index own_slots = Index{1} << own_bits;
constexpr Column no_column = -1;
constexpr Index too_long = -1;

// Keeps a table at most half full, and a large one at most three quarters.
FERRULE_INLINE Index capacity_of(int bits) {
  return bits < own_bits ? Index{1} << (bits - 1) : Index{3} << (bits - 2);
}

FERRULE_INLINE int bits_for(Index columns) {
  int bits = 2;
  while (capacity_of(bits) < columns) ++bits;
  return bits;
}

struct ColumnTable {
  Column* keys;
  int bits;

  FERRULE_INLINE Index slots() const { return Index{1} << bits; }

  FERRULE_INLINE void clear() const {
    for (Index slot = 0; slot < slots(); ++slot) keys[slot] = no_column;
  }

  // Where the column is, or the empty slot where it belongs.
  FERRULE_INLINE std::uint32_t slot_of(Column column) const {
    const auto last = static_cast<std::uint32_t>(slots() - 1);
    std::uint32_t slot = static_cast<std::uint32_t>(column) * 0x9E3779B1U >> (32 - bits);
    // It is negative only if the slot is empty, and zero only if it holds the column.
    while ((keys[slot] ^ column) > 0) slot = (slot + 1) & last;
    return slot;
  }
};

struct Patterns {
  PatternView left;
  Span<const std::uint8_t> kept;
  PatternView right;

  FERRULE_INLINE bool keeps(Index entry) const { return kept.empty() || kept[entry] != 0; }

  FERRULE_INLINE Index terms(Index row) const {
    Index count = 0;
    for (Index entry = left.begin(row); entry < left.end(row); ++entry) {
      count += keeps(entry) ? right.length(left.columns[entry]) : 0;
    }
    return count;
  }
};

auto patterns_of(const Pattern& left, const Array<std::uint8_t>* kept, const Pattern& right) {
  return bundle<Patterns>(left.view(), kept != nullptr ? read(*kept) : no_input<std::uint8_t>(), right.view());
}

struct CountTerms {
  using IsScalarCode = void;

  FERRULE_INLINE Index operator()(Index row, const Patterns& factors) const { return factors.terms(row); }
};

// Gives the rows that proved too long, and the shared slots that summing the others will take.
struct CountColumns {
  using IsScalarCode = void;
  int most_bits;  // above `own_bits`, only rows that were too long before are counted

  FERRULE_INLINE Both<Index> operator()(Index row, const Patterns& factors, Span<Column> shared,
                                        Index& slots_taken, Span<Index> lengths) const {
    Column own[own_slots];
    ColumnTable table{own, most_bits};
    if (most_bits == own_bits) {
      table.bits = smaller(own_bits, bits_for(factors.terms(row)));
    } else if (lengths[row] == too_long) {
      table.keys = &shared[atomic_add(slots_taken, table.slots())];
    } else {
      return {};
    }
    const Index length = lengths[row] = count(row, factors, table);
    if (length == too_long) return {1, 0};
    return {0, length > capacity_of(own_bits) ? Index{1} << bits_for(length) : 0};
  }

  static FERRULE_INLINE Index count(Index row, const Patterns& factors, const ColumnTable& table) {
    table.clear();
    const Index capacity = capacity_of(table.bits);
    Index length = 0;
    for (Index entry = factors.left.begin(row); entry < factors.left.end(row); ++entry) {
      if (!factors.keeps(entry)) continue;
      const Index inner = factors.left.columns[entry];
      for (Index k = factors.right.begin(inner), end = factors.right.end(inner); k < end; ++k) {
        const Column column = factors.right.columns[k];
        Column& key = table.keys[table.slot_of(column)];
        length += key == no_column ? 1 : 0;
        key = column;
        if (length > capacity) return too_long;
      }
    }
    return length;
  }
};

// Shell's method, which for a short row is an insertion sort.
template <class T>
FERRULE_INLINE void sort_row(Column* keys, T* sums, Index length) {
  Index gap = 1;
  while (gap < length / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (Index k = gap; k < length; ++k) {
      const Column key = keys[k];
      const T value = sums[k];
      Index place = k;
      for (; place >= gap && keys[place - gap] > key; place -= gap) {
        keys[place] = keys[place - gap];
        sums[place] = sums[place - gap];
      }
      keys[place] = key;
      sums[place] = value;
    }
  }
}

template <class T>
struct SharedTables {
  Span<Column> keys;
  Span<T> sums;
  Index& slots_taken;
};

template <class T>
struct SumRow {
  using IsScalarCode = void;
  bool sorts;

  // `columns` is empty once the pattern is known.
  FERRULE_INLINE void operator()(Index row, const Patterns& factors, Span<const T> left,
                                 Span<const T> right, const SharedTables<T>& shared,
                                 Span<const Index> offsets, Span<Column> columns, Span<T> values) const {
    const Index first = offsets[row];
    const Index length = offsets[row + 1] - first;
    Column own_keys[own_slots];
    // As bytes, so that a complex type's constructor does not clear them all.
    alignas(T) unsigned char own_sums[own_slots * sizeof(T)];
    ColumnTable table{own_keys, bits_for(length)};
    T* sums = reinterpret_cast<T*>(own_sums);
    if (table.bits > own_bits) {
      const Index place = atomic_add(shared.slots_taken, table.slots());
      table.keys = &shared.keys[place];
      sums = &shared.sums[place];
    }
    table.clear();
    for (Index slot = 0; slot < table.slots(); ++slot) sums[slot] = T{0};

    for (Index entry = factors.left.begin(row); entry < factors.left.end(row); ++entry) {
      if (!factors.keeps(entry)) continue;
      const Index inner = factors.left.columns[entry];
      const T factor = left[entry];
      for (Index k = factors.right.begin(inner), end = factors.right.end(inner); k < end; ++k) {
        const Column column = factors.right.columns[k];
        const T term = factor * right[k];
        const std::uint32_t slot = table.slot_of(column);
        table.keys[slot] = column;
        sums[slot] += term;
      }
    }

    for (Index slot = 0, packed = 0; packed < length; ++slot) {
      const Column key = table.keys[packed] = table.keys[slot];
      sums[packed] = sums[slot];
      packed += key != no_column ? 1 : 0;
    }
    if (sorts) sort_row(table.keys, sums, length);
    for (Index k = 0; k < length; ++k) values[first + k] = sums[k];
    for (Index k = 0; k < length && !columns.empty(); ++k) columns[first + k] = table.keys[k];
  }
};

// Its columns are yet to be written.
std::shared_ptr<Pattern> count_rows(Context& ctx, const Pattern& left, const Array<std::uint8_t>* kept,
                                    const Pattern& right, Index& shared_slots) {
  Array<Index> offsets(left.rows + 1);
  shared_slots = 0;
  // Each round gives the rows that are left a table four times as large.
  Index long_rows = 0;
  int bits = own_bits;
  do {
    Array<Column> shared(long_rows << bits);
    Scalar<Index> slots_taken;
    const Both<Index> found = sum(ctx, {left.rows, "matrix product: count"}, patterns_of(left, kept, right),
                                  write(shared), update(slots_taken), update(offsets), CountColumns{bits});
    long_rows = found.first;
    shared_slots += found.second;
    bits = smaller(bits + 2, 32);
  } while (long_rows > 0);
  const Index nnz = lengths_to_offsets(ctx, offsets);
  return std::make_shared<Pattern>(Pattern{left.rows, right.cols, std::move(offsets), Array<Column>(nnz)});
}

}  // namespace

Index count_terms(Context& ctx, const Pattern& left, const Pattern& right) {
  return sum(ctx, {left.rows, "matrix product: terms"}, patterns_of(left, nullptr, right), CountTerms{});
}

template <class T>
Vector<T> MatrixProduct::multiply(Context& ctx, const Factor<T>& left, const Factor<T>& right) {
  const std::shared_ptr<Pattern> fresh =
      pattern_ ? nullptr : count_rows(ctx, left.pattern, left.kept, right.pattern, shared_slots_);
  const Pattern& pattern = fresh ? *fresh : *pattern_;
  Vector<T> values(pattern.nnz());
  Array<Column> keys(shared_slots_);
  Array<T> sums(shared_slots_);
  Scalar<Index> slots_taken;
  for_each(ctx, {pattern.rows, "matrix product: sum"}, patterns_of(left.pattern, left.kept, right.pattern),
           read(left.values), read(right.values),
           bundle<SharedTables<T>>(write(keys), write(sums), update(slots_taken)), read(pattern.offsets),
           fresh ? write(fresh->columns) : no_output<Column>(), write(values), SumRow<T>{order_ == Columns::ascending});
  if (fresh) pattern_ = fresh;
  return values;
}

#define INSTANTIATE(T) template Vector<T> MatrixProduct::multiply(Context&, const Factor<T>&, const Factor<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
