#include "linalg/sparse/product_on_host.hpp"

#include <algorithm>
#include <cstring>
#include <ferrule/parallel/for_each_team.hpp>
#include <ferrule/portable/detail/loads.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/host_vectors.hpp"
#include "runtime/buffer.hpp"
#include "runtime/context_state.hpp"
#include "runtime/guarded.hpp"

namespace ferrule::detail {
namespace {

// The right factor's rows are fetched this many of the left one's entries ahead.
constexpr Index fetch_distance = 8;

template <class Element>
using HostMemory = std::unique_ptr<Element[], decltype(&std::free)>;

// It is not initialised.
template <class Element>
HostMemory<Element> host_memory(Index count) {
  return {static_cast<Element*>(allocate_on_host(count * sizeof(Element))), std::free};
}

// A thread has two shares of the rows, so that it can relieve a slower one.
Index count_shares(Context& ctx, const Pattern& left) {
  constexpr Index fewest_entries = 4096;
  const Index threads = state_of(ctx).queue->host_threads();
  return smaller(threads == 1 ? 1 : 2 * threads, 1 + left.nnz() / fewest_entries);
}

Teams team_for_each(Index shares, const Pattern& left, const char* label) {
  constexpr Index flops_per_entry = 32;  // about a mesh's
  return Teams(shares, label).flops(flops_per_entry * left.nnz());
}

// The shares have about as many of the left factor's entries.
FERRULE_FORCE_INLINE Interval rows_of(Index share, Index shares, const PatternView& left) {
  const auto start = [&](Index k) {
    return k == shares
               ? left.rows()
               : lower_bound(left.offsets, 0, left.rows(), left.columns.size() * k / shares);
  };
  return {start(share), start(share + 1)};
}

// From the least to the greatest of the columns that some rows have.
FERRULE_FORCE_INLINE Interval span_of_columns(const PatternView& pattern, Interval rows) {
  Column least = INT32_MAX;
  Column greatest = INT32_MIN;
  const Index first = pattern.begin(rows.begin);
  for (const Column column : pattern.columns.subspan(first, pattern.begin(rows.end) - first)) {
    least = smaller(least, column);
    greatest = larger(greatest, column);
  }
  return least <= greatest ? Interval(least, Index{greatest} + 1) : Interval(0);
}

// A short row's columns each go after the number of those below them, which takes no branch to
// count. `columns` has room for eight more.
FERRULE_FORCE_INLINE void copy_in_order(Column* columns, Index length, Column* sorted) {
  constexpr Index longest_short_row = 256;
  constexpr Index width = 8;
  if (length > longest_short_row) {
    std::sort(sorted, std::copy_n(columns, length, sorted));
    return;
  }
  using Run = VectorOf<Column, width / 2>;
  Column places[longest_short_row + width];
  std::fill_n(columns + length, width, 0);
  for (Index first = 0; first < length; first += width) {
    Run own[2];
    Run below[2] = {};
    std::memcpy(own, columns + first, sizeof own);
    for (Index k = 0; k < length; ++k) {
      below[0] -= columns[k] < own[0];
      below[1] -= columns[k] < own[1];
    }
    std::memcpy(places + first, below, sizeof below);
  }
  for (Index k = 0; k < length; ++k) sorted[places[k]] = columns[k];
}

template <class T>
class RowAccumulator {
 public:
  FERRULE_FORCE_INLINE RowAccumulator(const FactorPatterns& patterns, const FactorValues<T>& values,
                                      Interval rows)
      : patterns_(patterns), values_(values) {
    const Interval inner = span_of_columns(patterns.left, rows);
    const Interval columns =
        span_of_columns(patterns.right, {patterns.below + inner.begin, patterns.below + inner.end});
    lowest_ = columns.begin;
    cells_.resize(columns.size());
    met_ = host_memory<Column>(columns.size() + 8);
  }

  // Adds up a row, after those before it. With `Lists`, it returns the number of its columns.
  template <bool Lists>
  FERRULE_FORCE_INLINE Index add(Index row) {
    // Plain pointers have none of `sim`'s checks, and no store changes them.
    const Column* const inner = patterns_.left.columns.data();
    const std::uint8_t* const kept = patterns_.kept.empty() ? nullptr : patterns_.kept.data();
    const Index* const offsets = patterns_.right.offsets.data() + patterns_.below;
    const Column* const columns = patterns_.right.columns.data();
    const T* const values = values_.right.data();
    Cell* const cells = cells_.data();
    const Index lowest = lowest_;
    const Index last_entry = patterns_.left.columns.size() - 1;
    Column* const met = met_.get();
    const auto mark = static_cast<std::uint32_t>(row + 1);
    Index length = 0;
    for (Index entry = patterns_.left.begin(row), last = patterns_.left.end(row); entry < last;
         ++entry) {
      if (kept != nullptr && kept[entry] == 0) continue;
      const Index later = offsets[inner[smaller(entry + fetch_distance, last_entry)]];
      fetch_ahead(columns + later);
      fetch_ahead(values + later);
      const T factor = values_.left.data()[entry];
      for (Index k = offsets[inner[entry]], end = offsets[inner[entry] + 1]; k < end; ++k) {
        const Column column = columns[k];
        Cell& cell = cells[column - lowest];
        cell.sum += factor * values[k];
        if constexpr (Lists) {
          // A branch here would often be mispredicted. The store comes last, since loads wait
          // for its address.
          const bool is_new = std::exchange(cell.mark, mark) < mark;
          met[length] = column;
          length += is_new ? 1 : 0;
        }
      }
    }
    return length;
  }

  // The columns that `add` has listed.
  FERRULE_FORCE_INLINE void list(Index length, bool sorts, Column* columns) {
    if (sorts) return copy_in_order(met_.get(), length, columns);
    std::copy_n(met_.get(), length, columns);
  }

  // Moves the row's sums out, which leaves all zero.
  FERRULE_FORCE_INLINE void take(const Column* columns, Index length, T* sums) {
    for (Index k = 0; k < length; ++k)
      sums[k] = std::exchange(cells_[columns[k] - lowest_].sum, T{0});
  }

 private:
  struct Cell {
    T sum{0};
    std::uint32_t mark = 0;  // one more than the last row that had the column
  };

  FactorPatterns patterns_;
  FactorValues<T> values_;
  Index lowest_ = 0;
  std::vector<Cell> cells_;
  HostMemory<Column> met_{nullptr, std::free};
};

// A share's entries, until those of the shares before it are counted. Keeping them saves a pass
// over the terms.
template <class T>
struct FoundEntries {
  struct Block {
    HostMemory<Column> columns;
    HostMemory<T> values;
    Index capacity;
    Index size = 0;
  };

  std::vector<Block> blocks;
  Index first = 0;  // in the product

  FERRULE_FORCE_INLINE Block& with_room_for(Index length) {
    constexpr Index smallest = Index{1} << 12;
    constexpr Index largest = Index{1} << 21;
    if (blocks.empty() || blocks.back().size + length > blocks.back().capacity) {
      const Index capacity =
          larger(length, blocks.empty() ? smallest : smaller(8 * blocks.back().capacity, largest));
      blocks.push_back({host_memory<Column>(capacity), host_memory<T>(capacity), capacity});
    }
    return blocks.back();
  }
};

template <class T>
struct FindEntries {
  using IsScalarCode = void;
  std::vector<FoundEntries<T>>* shares;
  std::exception_ptr* failure;  // so that a lack of memory keeps its type
  bool sorts;

  FERRULE_FORCE_INLINE void operator()(Team team, const FactorPatterns& patterns,
                                       const FactorValues<T>& values, Span<Index> lengths) const {
    const Interval rows = rows_of(team.index(), std::ssize(*shares), patterns.left);
    const auto find = [&] {
      RowAccumulator<T> accumulator(patterns, values, rows);
      for (Index row = rows.begin; row < rows.end; ++row) {
        const Index length = lengths[row] = accumulator.template add<true>(row);
        auto& block = (*shares)[team.index()].with_room_for(length);
        Column* columns = block.columns.get() + block.size;
        accumulator.list(length, sorts, columns);
        accumulator.take(columns, length, block.values.get() + block.size);
        block.size += length;
      }
    };
    team.once([&] { guarded(find, *failure); });
  }
};

template <class T>
struct MoveEntries {
  using IsScalarCode = void;
  std::vector<FoundEntries<T>>* shares;

  FERRULE_FORCE_INLINE void operator()(Team team, Span<Column> columns, Span<T> values) const {
    FoundEntries<T>& share = (*shares)[team.index()];
    team.once([&] {
      for (auto& kept : share.blocks) {
        const auto block = std::move(kept);  // each is freed before the next is copied
        std::copy_n(block.columns.get(), block.size, columns.data() + share.first);
        std::copy_n(block.values.get(), block.size, values.data() + share.first);
        share.first += block.size;
      }
    });
  }
};

template <class T>
struct SumKnownEntries {
  using IsScalarCode = void;
  Index shares;

  FERRULE_FORCE_INLINE void operator()(Team team, const FactorPatterns& patterns,
                                       const FactorValues<T>& values, const PatternView& product,
                                       Span<T> sums) const {
    const Interval rows = rows_of(team.index(), shares, patterns.left);
    team.once([&] {
      RowAccumulator<T> accumulator(patterns, values, rows);
      for (Index row = rows.begin; row < rows.end; ++row) {
        accumulator.template add<false>(row);
        const Index first = product.begin(row);
        accumulator.take(product.columns.data() + first, product.length(row), sums.data() + first);
      }
    });
  }
};

}  // namespace

template <class T>
ProductEntries<T> find_product_on_host(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                                       bool sorts, Array<Index>& lengths) {
  const Index count = count_shares(ctx, left.pattern);
  std::vector<FoundEntries<T>> shares(count);
  std::exception_ptr failure;
  for_each_team(ctx, team_for_each(count, left.pattern, "matrix product: rows"),
                patterns_of(left, right), values_of(left, right), update(lengths),
                FindEntries<T>{&shares, &failure, sorts});
  ctx.synchronize();
  if (failure) std::rethrow_exception(failure);
  Index entries = 0;
  for (FoundEntries<T>& share : shares) {
    share.first = entries;
    for (const auto& block : share.blocks) entries += block.size;
  }
  ProductEntries<T> product{Array<Column>(entries), Vector<T>(entries)};
  for_each_team(ctx, team_for_each(count, left.pattern, "matrix product: entries"),
                write(product.columns), write(product.values), MoveEntries<T>{&shares});
  ctx.synchronize();
  return product;
}

template <class T>
Vector<T> sum_product_on_host(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                              const Pattern& product) {
  const Index shares = count_shares(ctx, left.pattern);
  Vector<T> values(product.nnz());
  for_each_team(ctx, team_for_each(shares, left.pattern, "matrix product: sum"),
                patterns_of(left, right), values_of(left, right), product.view(), write(values),
                SumKnownEntries<T>{shares});
  return values;
}

#define INSTANTIATE(T)                                                                          \
  template ProductEntries<T> find_product_on_host(Context&, const Factor<T>&, const Factor<T>&, \
                                                  bool, Array<Index>&);                         \
  template Vector<T> sum_product_on_host(Context&, const Factor<T>&, const Factor<T>&,          \
                                         const Pattern&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
