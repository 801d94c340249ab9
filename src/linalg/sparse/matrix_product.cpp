// An item makes one row of the product in a hash table: once to count its columns, and once to sum.

#include "linalg/sparse/matrix_product.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/block_product.hpp"
#include "linalg/sparse/column_tables.hpp"
#include "linalg/sparse/extended_rows.hpp"

namespace ferrule::detail {
namespace {

constexpr Index too_long = -1;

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
  using VisitsRuns = void;
  int bits;  // above `most_own_bits`, only rows that were too long before are counted

  FERRULE_INLINE void operator()(Index row, const Patterns& factors, const SharedTables& shared,
                                 Span<Index> lengths, LongRows& long_rows) const {
    if (bits == most_own_bits) {
      OwnTable own;
      note(count(row, factors, own.open(factors.terms(row))), lengths[row], long_rows);
    } else if (lengths[row] == too_long) {
      note(count(row, factors, shared.open(bits)), lengths[row], long_rows);
    }
  }

  template <class Emit, class... Arguments>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index rows, Index& k, const Emit& emit,
                                      Arguments&&... arguments) const {
    SparseTables tables;
    const auto count_row = [&](Index row, const Patterns& factors, const SharedTables& shared,
                               Span<Index> lengths,
                               LongRows& long_rows) __attribute__((always_inline)) {
      if (bits > most_own_bits) return (*this)(row, factors, shared, lengths, long_rows);
      const Index length = count(row, factors, tables.open());
      tables.close(length == too_long ? SparseTable::most_columns + 1 : length,
                   [](auto... /*unused*/) {});
      note(length, lengths[row], long_rows);
    };
    for (k = 0; k < rows; ++k) emit(k, count_row, first + k, arguments...);
  }

  static FERRULE_INLINE void note(Index length, Index& place, LongRows& long_rows) {
    place = length;
    if (length == too_long) atomic_add(long_rows.uncounted, Index{1});
    if (length > most_own_columns)
      atomic_add(long_rows.shared_words, shared_words(bits_for(length)));
  }

  template <class Table>
  static FERRULE_INLINE Index count(Index row, const Patterns factors, Table table) {
    const Column* columns = factors.right.columns.data();
    const Index last = factors.left.end(row);
    for (Index entry = factors.left.begin(row); entry < last; ++entry) {
      if (!factors.keeps(entry)) continue;
      fetch_ahead(columns + factors.ahead_of(entry));
      const Index inner = factors.inner(entry);
      for (Index k = factors.right.begin(inner), end = factors.right.end(inner); k < end; ++k) {
        table.number_of(columns[k]);
        if (table.length > table.capacity()) return too_long;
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
  using VisitsRuns = void;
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
    const auto sum_in = [&](auto table, T* sums) {
      for (Index k = 0; k < length; ++k) sums[k] = T{0};
      add_terms(row, factors, values, table, sums);
      store(table.columns + 1, sums, first, length, result);
    };
    if (length > most_own_columns)
      return sum_in(shared.open(bits_for(length)), &result.values[first]);
    OwnTable own;
    // As bytes, so that a complex type's constructor does not clear them all.
    alignas(T) unsigned char own_sums[most_own_columns * sizeof(T)];
    sum_in(own.open(2 * length), reinterpret_cast<T*>(own_sums));
  }

  template <class Emit, class... Arguments>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index rows, Index& k, const Emit& emit,
                                      Arguments&&... arguments) const {
    SparseTables tables;
    T by_slot[SparseTable::size] = {};
    const auto sum_row = [&](Index row, const Patterns& factors, const Values& values,
                             const SharedTables& shared, const Result& result)
                             __attribute__((always_inline)) {
                               const Index start = result.offsets[row];
                               const Index length = result.offsets[row + 1] - start;
                               if (length > SparseTable::most_columns)
                                 return (*this)(row, factors, values, shared, result);
                               add_terms(row, factors, values, tables.open(), by_slot);
                               Column columns[SparseTable::most_columns];
                               T* sums = result.values.data() + start;
                               tables.close(length, [&](Index place, Index slot, Column column) {
                                 columns[place] = column;
                                 sums[place] = std::exchange(by_slot[slot], T{0});
                               });
                               store(columns, sums, start, length, result);
                             };
    for (k = 0; k < rows; ++k) emit(k, sum_row, first + k, arguments...);
  }

  // It takes copies, which the compiler knows that no store changes.
  template <class Table>
  static FERRULE_INLINE void add_terms(Index row, const Patterns factors, const Values values,
                                       Table table, T* sums) {
    const Column* columns = factors.right.columns.data();
    const T* entries = values.right.data();
    const Index last = factors.left.end(row);
    for (Index entry = factors.left.begin(row); entry < last; ++entry) {
      if (!factors.keeps(entry)) continue;
      const Index inner = factors.inner(entry);
      const T factor = values.left[entry];
      fetch_ahead(columns + factors.ahead_of(entry));
      fetch_ahead(entries + factors.ahead_of(entry));
      for (Index k = factors.right.begin(inner), end = factors.right.end(inner); k < end; ++k)
        sums[table.number_of(columns[k]) - 1] += factor * entries[k];
    }
  }

  FERRULE_INLINE void store(Column* columns, T* sums, Index first, Index length,
                            const Result& result) const {
    if (sorts) sort_row(columns, sums, length);
    for (Index k = 0; k < length; ++k) {
      result.values[first + k] = sums[k];
      if (!result.columns.empty()) result.columns[first + k] = columns[k];
    }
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
Vector<T> MatrixProduct::sum_entries(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                                     std::shared_ptr<Pattern>& fresh) {
  if (!pattern_) fresh = count_rows(ctx, left.pattern, left.kept, right.pattern, shared_words_);
  const Pattern& pattern = fresh ? *fresh : *pattern_;
  Vector<T> values(pattern.nnz());
  Array<Column> words(shared_words_);
  Scalar<Index> words_taken;
  for_each(ctx, {pattern.rows, "matrix product: sum"},
           patterns_of(left.pattern, left.kept, right.pattern),
           bundle<typename SumRow<T>::Values>(read(left.values), read(right.values)),
           bundle<SharedTables>(update(words), update(words_taken)),
           bundle<typename SumRow<T>::Result>(read(pattern.offsets),
                                              fresh ? write(fresh->columns) : no_output<Column>(),
                                              write(values)),
           SumRow<T>{order_ == Columns::ascending});
  return values;
}

template <class T>
Vector<T> MatrixProduct::multiply(Context& ctx, const Factor<T>& left, const Factor<T>& right) {
  if (!pattern_ && left.pattern.distribution)
    extended_ = std::make_shared<ExtendedRows>(ctx, left.pattern, right.pattern);
  const Array<T> extended_values = extended_ ? extended_->values(ctx, right.values) : Array<T>();
  const Factor<T> rows = extended_ ? Factor<T>{extended_->pattern(), extended_values} : right;

  std::shared_ptr<Pattern> fresh;
  if (!pattern_ && blocks_.has_blocks()) {
    const auto made = std::make_shared<BlockProduct>(ctx, left.pattern, rows.pattern, blocks_);
    fresh = made->make_pattern(ctx);
    by_blocks_ = made;
  }
  Vector<T> values = by_blocks_ ? by_blocks_->multiply(ctx, left, rows, fresh ? *fresh : *pattern_)
                                : sum_entries(ctx, left, rows, fresh);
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
