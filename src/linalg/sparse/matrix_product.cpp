// An item makes one row of the product in a hash table: once to count its columns, and once to sum.

#include "linalg/sparse/matrix_product.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/extended_rows.hpp"

namespace ferrule::detail {
namespace {

// A row with at most this many columns has its table in the item's own memory. A longer one takes
// its table from a shared array.
constexpr int most_own_columns = 127;
constexpr int most_own_bits = 8;
constexpr Index too_long = -1;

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
    std::uint32_t slot = static_cast<std::uint32_t>(column) * 0x9E3779B1U >> (32 - bits);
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

struct Patterns {
  PatternView left;
  Span<const std::uint8_t> kept;
  PatternView right;
  Index below;  // the right factor's rows before this rank's own

  FERRULE_INLINE bool keeps(Index entry) const { return kept.empty() || kept[entry] != 0; }
  FERRULE_INLINE Index inner(Index entry) const { return below + left.columns[entry]; }

  FERRULE_INLINE Index terms(Index row) const {
    Index count = 0;
    for (Index entry = left.begin(row); entry < left.end(row); ++entry) {
      count += keeps(entry) ? right.length(inner(entry)) : 0;
    }
    return count;
  }

  // Where the right factor's row begins that a later entry will need.
  FERRULE_INLINE Index ahead_of(Index entry) const {
    constexpr Index distance = 8;
    return right.begin(inner(smaller(entry + distance, left.columns.size() - 1)));
  }
};

auto patterns_of(const Pattern& left, const Array<std::uint8_t>* kept, const Pattern& right) {
  return bundle<Patterns>(left.view(), kept != nullptr ? read(*kept) : no_input<std::uint8_t>(),
                          right.view(), by_value(left.distribution ? left.distribution->below : 0));
}

struct CountTerms {
  using IsScalarCode = void;

  FERRULE_INLINE Index operator()(Index entry, Span<const Column> columns,
                                  const WithGhosts<Index>& lengths) const {
    return lengths[columns[entry]];
  }
};

struct LongRows {
  Index uncounted;
  Index shared_words;  // that summing the counted ones will take
};

struct CountColumns {
  using HasOwnTables = void;
  using IsScalarCode = void;
  int bits;  // above `most_own_bits`, only rows that were too long before are counted

  FERRULE_INLINE void operator()(Index row, const Patterns& factors, const SharedTables& shared,
                                 Span<Index> lengths, LongRows& long_rows) const {
    Index length = 0;
    if (bits == most_own_bits) {
      OwnTable own;
      length = count(row, factors, own.open(factors.terms(row)));
    } else if (lengths[row] == too_long) {
      length = count(row, factors, shared.open(bits));
    } else {
      return;
    }
    lengths[row] = length;
    if (length == too_long) atomic_add(long_rows.uncounted, Index{1});
    if (length > most_own_columns)
      atomic_add(long_rows.shared_words, shared_words(bits_for(length)));
  }

  template <class Slot>
  static FERRULE_INLINE Index count(Index row, const Patterns factors, ColumnTable<Slot> table) {
    const Index last = factors.left.end(row);
    for (Index entry = factors.left.begin(row); entry < last; ++entry) {
      if (!factors.keeps(entry)) continue;
      fetch_ahead(factors.right.columns.data() + factors.ahead_of(entry));
      const Index inner = factors.inner(entry);
      for (Index k = factors.right.begin(inner), end = factors.right.end(inner); k < end; ++k) {
        if (table.number_of(factors.right.columns[k]) > table.capacity()) return too_long;
      }
    }
    return table.length;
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
struct SumRow {
  using HasOwnTables = void;
  using IsScalarCode = void;
  bool sorts;

  struct Values {
    Span<const T> left;
    Span<const T> right;
  };

  struct Result {
    Span<const Index> offsets;
    Span<Column> columns;  // empty once the pattern is known
    Span<T> values;
  };

  FERRULE_INLINE void operator()(Index row, const Patterns& factors, const Values& values,
                                 const SharedTables& shared, const Result& result) const {
    const Index first = result.offsets[row];
    const Index length = result.offsets[row + 1] - first;
    if (length > most_own_columns) {
      sum(row, factors, values, shared.open(bits_for(length)), &result.values[first], result);
      return;
    }
    OwnTable own;
    // As bytes, so that a complex type's constructor does not clear them all.
    alignas(T) unsigned char own_sums[most_own_columns * sizeof(T)];
    T* sums = reinterpret_cast<T*>(own_sums);
    sum(row, factors, values, own.open(2 * length), sums, result);
    for (Index k = 0; k < length; ++k) result.values[first + k] = sums[k];
  }

  // It takes copies, which the compiler knows that no store changes.
  template <class Slot>
  FERRULE_INLINE void sum(Index row, const Patterns factors, const Values values,
                          ColumnTable<Slot> table, T* sums, const Result& result) const {
    const Index first = result.offsets[row];
    const Index length = result.offsets[row + 1] - first;

    const Index last = factors.left.end(row);
    for (Index entry = factors.left.begin(row); entry < last; ++entry) {
      if (!factors.keeps(entry)) continue;
      const Index inner = factors.inner(entry);
      const T factor = values.left[entry];
      fetch_ahead(factors.right.columns.data() + factors.ahead_of(entry));
      fetch_ahead(values.right.data() + factors.ahead_of(entry));
      for (Index k = factors.right.begin(inner), end = factors.right.end(inner); k < end; ++k) {
        const T term = factor * values.right[k];
        const Index known = table.length;
        const Index place = table.number_of(factors.right.columns[k]) - 1;
        sums[place] = (place == known ? T{0} : sums[place]) + term;
      }
    }
    if (sorts) sort_row(table.columns + 1, sums, length);
    if (result.columns.empty()) return;
    for (Index k = 0; k < length; ++k) result.columns[first + k] = table.columns[k + 1];
  }
};

// Its columns are yet to be written.
std::shared_ptr<Pattern> count_rows(Context& ctx, const Pattern& left,
                                    const Array<std::uint8_t>* kept, const Pattern& right,
                                    Index& words_for_sums) {
  Array<Index> offsets(left.rows + 1);
  words_for_sums = 0;
  // Each round gives the rows that are left a table four times as large.
  LongRows found{};
  int bits = most_own_bits;
  do {
    Array<Column> words(found.uncounted * shared_words(bits));
    Scalar<Index> words_taken;
    Scalar<LongRows> long_rows;
    for_each(ctx, {left.rows, "matrix product: count"}, patterns_of(left, kept, right),
             bundle<SharedTables>(update(words), update(words_taken)), update(offsets),
             update(long_rows), CountColumns{bits});
    found = long_rows.to_host();
    words_for_sums += found.shared_words;
    bits = smaller(bits + 2, 32);
  } while (found.uncounted > 0);
  const Index nnz = lengths_to_offsets(ctx, offsets);
  return std::make_shared<Pattern>(
      Pattern{left.rows, right.cols, std::move(offsets), Array<Column>(nnz)});
}

}  // namespace

Index count_terms(Context& ctx, const Pattern& left, const Pattern& right) {
  GhostFetcher<Index> fetch(left);
  const Array<Index> lengths = row_lengths(ctx, right);
  const Index own = sum(ctx, {left.nnz(), "matrix product: terms"}, read(left.columns),
                        fetch(ctx, lengths), CountTerms{});
  return sum_over(group_of(row_layout(left)), {own})[0];
}

template <class T>
Vector<T> MatrixProduct::multiply(Context& ctx, const Factor<T>& left, const Factor<T>& right) {
  if (!pattern_ && left.pattern.distribution)
    extended_ = std::make_shared<ExtendedRows>(ctx, left.pattern, right.pattern);
  const Array<T> extended_values = extended_ ? extended_->values(ctx, right.values) : Array<T>();
  const Factor<T> rows = extended_ ? Factor<T>{extended_->pattern(), extended_values} : right;

  const std::shared_ptr<Pattern> fresh =
      pattern_ ? nullptr : count_rows(ctx, left.pattern, left.kept, rows.pattern, shared_words_);
  const Pattern& pattern = fresh ? *fresh : *pattern_;
  Vector<T> values(pattern.nnz());
  Array<Column> words(shared_words_);
  Scalar<Index> words_taken;
  for_each(ctx, {pattern.rows, "matrix product: sum"},
           patterns_of(left.pattern, left.kept, rows.pattern),
           bundle<typename SumRow<T>::Values>(read(left.values), read(rows.values)),
           bundle<SharedTables>(update(words), update(words_taken)),
           bundle<typename SumRow<T>::Result>(read(pattern.offsets),
                                              fresh ? write(fresh->columns) : no_output<Column>(),
                                              write(values)),
           SumRow<T>{order_ == Columns::ascending});
  if (!fresh) return values;
  if (extended_ && order_ == Columns::ascending) {
    distribute_numbered(ctx, extended_->distribution(), *fresh);
  } else if (extended_) {
    fresh->distribution = std::make_shared<Distribution>(extended_->distribution());
  }
  pattern_ = fresh;
  return values;
}

#define INSTANTIATE(T) \
  template Vector<T> MatrixProduct::multiply(Context&, const Factor<T>&, const Factor<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
