#include "linalg/sparse/block_product.hpp"

#include "linalg/destination.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/constructions.hpp"
#include "parallel/lanes.hpp"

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

// Lists each inner node where it first comes in a node's rows. With no columns to write, it counts.
struct ListLeftNodes {
  int height;
  Index below;

  FERRULE_INLINE void operator()(Index node, Lanes lanes, const PatternView& left,
                                 Span<const Column> leaders, Span<Index> offsets,
                                 Span<Column> columns) const {
    const auto leader_of = [&](Index entry) { return leaders[below + left.columns[entry]]; };
    const auto is_new = [&](Index row, Index entry) {
      const Column leader = leader_of(entry);
      if (entry > left.begin(row) && leader_of(entry - 1) == leader) return false;
      for (Index above = row - 1; above >= node * height; --above) {
        // Most often, that row has the same entries.
        const Index end = left.end(above);
        Index found = left.begin(above) + entry - left.begin(row);
        if (found < end && leader_of(found) == leader) return false;
        found =
            lower_bound(left.columns, left.begin(above), end, static_cast<Column>(leader - below));
        if (found < end && leader_of(found) == leader) return false;
      }
      return true;
    };
    Index next = columns.empty() ? 0 : offsets[node];
    for (Index row = node * height; row < (node + 1) * height; ++row) {
      const Index end = left.end(row);
      for (Index first = left.begin(row); Lanes::in_any_row(first < end); first += lanes.count()) {
        const Index entry = first + lanes.own();
        const bool is_listed = entry < end && is_new(row, entry);
        const Index to = lanes.number_if(is_listed, next);
        if (is_listed && !columns.empty()) columns[to] = leader_of(entry);
      }
    }
    if (columns.empty() && lanes.is_first()) offsets[node] = next;
  }
};

// Likewise.
struct ListRightNodes {
  int width;

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const PatternView& right,
                                 Span<const Column> leaders, Span<Index> offsets,
                                 Span<Column> columns) const {
    const Index count = leaders[row] == row ? right.length(row) / width : 0;
    if (columns.empty()) {
      if (lanes.is_first()) offsets[row] = count;
      return;
    }
    lanes.for_each(0, count, [&](Index k) {
      columns[offsets[row] + k] = right.columns[right.begin(row) + k * width] / width;
    });
  }
};

template <class List>
Pattern list_nodes(Context& ctx, Index count, const RowLanes& rows, const Pattern& pattern,
                   const Array<Column>& leaders, const List& list) {
  Pattern nodes{count, 0, Array<Index>(count + 1), {}};
  const auto pass = [&](const Access<Column>& columns) {
    for_each(ctx, rows.range("block product: nodes"), pattern.view(), read(leaders),
             update(nodes.offsets), columns, rows.share(list));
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

// It takes the inner nodes in turn, and each lane takes `Width` columns of their rows at a time.
template <class T, int Width>
struct SumBlocks {
  Index below;

  FERRULE_INLINE void operator()(Index row, Lanes lanes, const Operand<T>& left,
                                 const Operand<T>& right, Span<const Column> leaders,
                                 const PatternView& product, Span<T> sums) const {
    const Index first = product.begin(row);
    const Index end = product.end(row);
    lanes.for_each(first, end, [&](Index to) { sums[to] = T{0}; });

    const auto inner = [&](Index entry) { return below + left.pattern.columns[entry]; };
    const Index last = left.pattern.end(row);
    for (Index entry = left.pattern.begin(row), next = entry; Lanes::in_any_row(entry < last);
         entry = next) {
      Lanes::meet();
      if (entry == last) continue;
      const Column leader = leaders[inner(entry)];
      while (next < last && leaders[inner(next)] == leader) ++next;
      const Index start = right.pattern.begin(leader);
      const Index length = right.pattern.length(leader);
      Index to = first;
      for (Index k = Index{lanes.own()} * Width; k < length; k += Index{lanes.count()} * Width) {
        const Column column = right.pattern.columns[start + k];
        if (Lanes::are_parallel) to = lower_bound(product.columns, to, end, column);
        while (!Lanes::are_parallel && product.columns[to] < column) to += Width;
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
  const Distribution inner = distribution_of(left);
  const Array<Index> ghosts(inner.ghosts);
  for_each(ctx, {right.rows, "block product: leaders"}, inner.numbering(ghosts), write(leaders_),
           FindLeader{shape.inner});
  const Index nodes = left.rows / shape.rows;
  left_nodes_ = list_nodes(ctx, nodes, RowLanes::with_entries(ctx, nodes, left.nnz() / shape.rows),
                           left, leaders_, ListLeftNodes{shape.rows, below_});
  right_nodes_ =
      list_nodes(ctx, right.rows, RowLanes::with_entries(ctx, right.rows, right.nnz() / shape.cols),
                 right, leaders_, ListRightNodes{shape.cols});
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
  const auto sum_blocks = [&]<int Width>(const SumBlocks<T, Width>& kernel) {
    const Index blocks = mean_length(right.pattern.nnz() / Width, right.pattern.rows);
    const RowLanes rows(ctx, product.rows, blocks, 2 * blocks);
    for_each(ctx, rows.range("block product: sum"), operand_of(left), operand_of(right),
             read(leaders_), product.view(), write(values), rows.share(kernel));
  };
  if (shape_.cols % 6 == 0 && !runs_gpu_kernels(ctx)) {
    sum_blocks(SumBlocks<T, 6>{below_});
  } else if (shape_.cols % 3 == 0) {
    sum_blocks(SumBlocks<T, 3>{below_});
  } else {
    sum_blocks(SumBlocks<T, 1>{below_});
  }
  return values;
}

#define INSTANTIATE(T)                                                                    \
  template Vector<T> BlockProduct::multiply(Context&, const Factor<T>&, const Factor<T>&, \
                                            const Pattern&) const;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
