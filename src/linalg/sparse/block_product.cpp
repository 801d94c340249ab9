#include "linalg/sparse/block_product.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/precond/report.hpp>

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/constructions.hpp"

namespace ferrule::detail {
namespace {

struct FindLeader {
  using IsScalarCode = void;
  int block_size;

  FERRULE_INLINE void operator()(Index row, const ColumnNumbering& numbering,
                                 Span<Column> leaders) const {
    const Index node = numbering.global(row - numbering.below) / block_size;
    Index leader = row;
    while (leader > 0 && numbering.global(leader - 1 - numbering.below) / block_size == node)
      --leader;
    leaders[row] = static_cast<Column>(leader);
  }
};

// Merges the rows of a node. With no columns to write, it counts.
struct ListLeftNodes {
  using IsScalarCode = void;
  int height;
  Index below;

  FERRULE_INLINE void operator()(Index node, const PatternView& left, Span<const Column> leaders,
                                 Span<Index> offsets, Span<Column> columns) const {
    Index cursors[max_block_size];
    for (int r = 0; r < height; ++r) cursors[r] = left.begin(node * height + r);
    Index count = 0;
    for (Column last = -1;; ++count) {
      Column next = INT32_MAX;
      for (int r = 0; r < height; ++r) {
        const Index end = left.end(node * height + r);
        Index entry = cursors[r];
        while (entry < end && leaders[below + left.columns[entry]] <= last) ++entry;
        if (entry < end) next = smaller(next, leaders[below + left.columns[entry]]);
        cursors[r] = entry;
      }
      if (next == INT32_MAX) break;
      if (!columns.empty()) columns[offsets[node] + count] = next;
      last = next;
    }
    if (columns.empty()) offsets[node] = count;
  }
};

// Likewise.
struct ListRightNodes {
  using IsScalarCode = void;
  int width;

  FERRULE_INLINE void operator()(Index row, const PatternView& right, Span<const Column> leaders,
                                 Span<Index> offsets, Span<Column> columns) const {
    const Index count = leaders[row] == row ? right.length(row) / width : 0;
    if (columns.empty()) {
      offsets[row] = count;
      return;
    }
    for (Index k = 0; k < count; ++k)
      columns[offsets[row] + k] = right.columns[right.begin(row) + k * width] / width;
  }
};

template <class List>
Pattern list_nodes(Context& ctx, Index rows, const Pattern& pattern, const Array<Column>& leaders,
                   const List& list) {
  Pattern nodes{rows, 0, Array<Index>(rows + 1), {}};
  const auto pass = [&](const Access<Column>& columns) {
    for_each(ctx, {rows, "block product: nodes"}, pattern.view(), read(leaders),
             update(nodes.offsets), columns, list);
  };
  pass(no_output<Column>());
  nodes.columns = Array<Column>(lengths_to_offsets(ctx, nodes.offsets));
  if (nodes.nnz() > 0) pass(write(nodes.columns));
  return nodes;
}

template <class T>
struct Operand {
  PatternView pattern;
  Span<const T> values;
};

// An item sums a stretch of a row, `Width` columns at a time: on a CPU the whole row, and on a GPU,
// which needs many items, just that many columns.
template <class T, int Width>
struct SumBlocks {
  using IsScalarCode = void;
  bool takes_rows;
  Index below;

  FERRULE_INLINE void operator()(Index item, const Operand<T>& left, const Operand<T>& right,
                                 Span<const Column> leaders, const PatternView& product,
                                 Span<T> sums) const {
    const Index row = takes_rows ? item : product.row_of(item * Width);
    const Index first = takes_rows ? product.begin(row) : item * Width;
    const Index end = takes_rows ? product.end(row) : first + Width;
    for (Index to = first; to < end; ++to) sums[to] = T{0};

    const auto inner = [&](Index entry) { return below + left.pattern.columns[entry]; };
    const Index last = left.pattern.end(row);
    for (Index entry = left.pattern.begin(row), next = entry; entry < last; entry = next) {
      const Column leader = leaders[inner(entry)];
      while (next < last && leaders[inner(next)] == leader) ++next;
      const Index start = right.pattern.begin(leader);
      const Index length = right.pattern.length(leader);
      Index to = first;
      Index k = takes_rows ? 0 : first_block_from(right.pattern, leader, product.columns[first]);
      for (; k < length; k += Width) {
        const Column column = right.pattern.columns[start + k];
        while (to < end && product.columns[to] < column) to += Width;
        if (to == end) break;
        T block[Width];
        FERRULE_UNROLL
        for (int j = 0; j < Width; ++j) block[j] = sums[to + j];
        for (Index term = entry; term < next; ++term) {
          const T factor = left.values[term];
          const Index from = start + (inner(term) - leader) * length + k;
          FERRULE_UNROLL
          for (int j = 0; j < Width; ++j) block[j] += factor * right.values[from + j];
        }
        FERRULE_UNROLL
        for (int j = 0; j < Width; ++j) sums[to + j] = block[j];
        to += Width;
      }
    }
  }

  // Counted from the row's start.
  static FERRULE_INLINE Index first_block_from(const PatternView& pattern, Index row,
                                               Column column) {
    return lower_bound(pattern.columns, pattern.begin(row), pattern.end(row), column) -
           pattern.begin(row);
  }
};

template <class T>
auto operand_of(const Factor<T>& factor) {
  return bundle<Operand<T>>(factor.pattern.view(), read(factor.values));
}

}  // namespace

BlockProduct::BlockProduct(Context& ctx, const Pattern& left, const Pattern& right,
                           BlockShape shape)
    : shape_(shape),
      below_(left.distribution ? left.distribution->below : 0),
      leaders_(right.rows) {
  const Distribution alone{row_layout(left), column_layout(left)};
  const Distribution& inner = left.distribution ? *left.distribution : alone;
  const Array<Index> ghosts(inner.ghosts);
  for_each(ctx, {right.rows, "block product: leaders"}, inner.numbering(ghosts), write(leaders_),
           FindLeader{shape.inner});
  left_nodes_ =
      list_nodes(ctx, left.rows / shape.rows, left, leaders_, ListLeftNodes{shape.rows, below_});
  right_nodes_ = list_nodes(ctx, right.rows, right, leaders_, ListRightNodes{shape.cols});
  right_nodes_.cols = right.cols / shape.cols;
}

std::shared_ptr<Pattern> BlockProduct::make_pattern(Context& ctx) {
  const Pattern left = std::move(left_nodes_);
  const Pattern right = std::move(right_nodes_);
  MatrixProduct of_nodes;
  of_nodes.multiply<float>(ctx, {left, Array<float>(left.nnz())},
                           {right, Array<float>(right.nnz())});
  return expand_entries(ctx, *of_nodes.pattern(), shape_.rows, shape_.cols);
}

template <class T>
Vector<T> BlockProduct::multiply(Context& ctx, const Factor<T>& left, const Factor<T>& right,
                                 const Pattern& product) const {
  Vector<T> values(product.nnz());
  const bool takes_rows = ctx.device().kind() == DeviceKind::host;
  const auto sum_blocks = [&]<int Width>(const SumBlocks<T, Width>& kernel) {
    for_each(ctx, {takes_rows ? product.rows : product.nnz() / Width, "block product: sum"},
             operand_of(left), operand_of(right), read(leaders_), product.view(), write(values),
             kernel);
  };
  if (shape_.cols % 6 == 0) {
    sum_blocks(SumBlocks<T, 6>{takes_rows, below_});
  } else if (shape_.cols % 3 == 0) {
    sum_blocks(SumBlocks<T, 3>{takes_rows, below_});
  } else {
    sum_blocks(SumBlocks<T, 1>{takes_rows, below_});
  }
  return values;
}

#define INSTANTIATE(T)                                                                    \
  template Vector<T> BlockProduct::multiply(Context&, const Factor<T>&, const Factor<T>&, \
                                            const Pattern&) const;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
