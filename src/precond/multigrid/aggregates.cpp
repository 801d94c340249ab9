// The roots of the aggregates are a maximal set of nodes that are more than two strong couplings
// apart (Bell, Dalton and Olson, 2012). Their priorities are hashed from their indices, so the
// outcome does not depend on the order in which items run.

#include "precond/multigrid/aggregates.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/sparse/matrix_product.hpp"

namespace ferrule::detail {
namespace {

// Between these two, a node is undecided, and its state is its priority.
using State = std::uint32_t;
constexpr State no_root = 0;
constexpr State root = ~State{0};

// Each step is one-to-one on 31 bits, so no two nodes tie.
FERRULE_INLINE State priority_of(Index node) {
  constexpr State low_bits = (State{1} << 31) - 1;
  auto hash = static_cast<State>(node);
  hash = (hash ^ hash >> 15) * 0x2C1B3C6DU & low_bits;
  hash = (hash ^ hash >> 12) * 0x297A2D39U & low_bits;
  return (hash ^ hash >> 15) + 1;
}

struct FindStrongest {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index node, const PatternView& graph, Span<const double> strengths,
                                 Span<double> strongest, Span<State> states,
                                 Span<State> nearby) const {
    double most = 0;
    for (Index edge = graph.begin(node); edge < graph.end(node); ++edge) {
      most = larger(most, graph.columns[edge] != node ? strengths[edge] : 0);
    }
    strongest[node] = most;
    nearby[node] = states[node] = most > 0 ? priority_of(node) : no_root;
  }
};

struct MarkStrong {
  using IsScalarCode = void;
  double threshold;

  FERRULE_INLINE void operator()(Index node, const PatternView& graph, Span<const double> strengths,
                                 Span<const double> strongest, Span<std::uint8_t> is_strong) const {
    for (Index edge = graph.begin(node), end = graph.end(node); edge < end; ++edge) {
      const Index other = graph.columns[edge];
      const double least = threshold * threshold * smaller(strongest[node], strongest[other]);
      // In an unsymmetric matrix the other node may have no couplings of its own.
      const bool is_enough = strengths[edge] > 0 && strengths[edge] >= least;
      is_strong[edge] = (other == node) | is_enough;
    }
  }
};

struct StrongGraph {
  PatternView graph;
  Span<const std::uint8_t> is_strong;

  FERRULE_INLINE State highest_around(Index node, Span<const State> states) const {
    State highest = states[node];
    for (Index edge = graph.begin(node); edge < graph.end(node); ++edge) {
      highest = larger(highest, states[graph.columns[edge]] * is_strong[edge]);
    }
    return highest;
  }
};

struct Propagate {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index node, const StrongGraph& strong, Span<const State> states,
                                 Span<State> nearby) const {
    if (nearby[node] != root && nearby[node] != no_root)
      nearby[node] = strong.highest_around(node, states);
  }
};

// Returns whether the node is still undecided.
struct Decide {
  using IsScalarCode = void;

  FERRULE_INLINE bool operator()(Index node, const StrongGraph& strong, Span<const State> nearby,
                                 Span<State> states) const {
    const State state = states[node];
    if (state == root || state == no_root) return false;
    const State highest = strong.highest_around(node, nearby);
    if (highest != root && highest != state) return true;
    states[node] = highest == state ? root : no_root;
    return false;
  }
};

struct MarkRoot {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index node, Span<const State> states, Span<Index> marks) const {
    marks[node] = node < states.size() && states[node] == root ? 1 : 0;
  }
};

struct NumberRoot {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index node, Span<const Index> roots_before,
                                 Span<Column> aggregates) const {
    const bool is_root = roots_before[node] < roots_before[node + 1];
    aggregates[node] = is_root ? static_cast<Column>(roots_before[node]) : Aggregates::none;
  }
};

// A node that is left joins the neighbour that it is most strongly coupled to.
struct Join {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index node, const StrongGraph& strong,
                                 Span<const double> strengths, Span<const Column> before,
                                 Span<Column> after) const {
    Column chosen = before[node];
    double best = 0;
    const Index end = chosen == Aggregates::none ? strong.graph.end(node) : 0;
    for (Index edge = strong.graph.begin(node); edge < end; ++edge) {
      const Column candidate = before[strong.graph.columns[edge]];
      if (candidate == Aggregates::none || strong.is_strong[edge] == 0 || strengths[edge] <= best)
        continue;
      chosen = candidate;
      best = strengths[edge];
    }
    after[node] = chosen;
  }
};

Aggregates aggregate_nodes(Context& ctx, const Pattern& graph, const Array<double>& strengths,
                           double threshold) {
  const Index nodes = graph.rows;
  Aggregates result{.of_node = Array<Column>(nodes), .is_strong = Array<std::uint8_t>(graph.nnz())};
  Array<State> states(nodes);
  Array<State> nearby(nodes);
  {
    Array<double> strongest(nodes);
    for_each(ctx, {nodes, "aggregate: strongest"}, graph.view(), read(strengths), write(strongest),
             write(states), write(nearby), FindStrongest{});
    for_each(ctx, {nodes, "aggregate: strong"}, graph.view(), read(strengths), read(strongest),
             write(result.is_strong), MarkStrong{threshold});
  }
  const auto strong = bundle<StrongGraph>(graph.view(), read(result.is_strong));
  for (Index undecided = nodes; undecided > 0;) {
    for_each(ctx, {nodes, "aggregate: propagate"}, strong, read(states), update(nearby),
             Propagate{});
    undecided =
        sum(ctx, {nodes, "aggregate: decide"}, strong, read(nearby), update(states), Decide{});
  }

  Array<Index> roots_before(nodes + 1);
  for_each(ctx, {nodes + 1, "aggregate: roots"}, read(states), write(roots_before), MarkRoot{});
  result.count = lengths_to_offsets(ctx, roots_before);
  for_each(ctx, {nodes, "aggregate: number"}, read(roots_before), write(result.of_node),
           NumberRoot{});
  Array<Column> within_one(nodes);
  for_each(ctx, {nodes, "aggregate: join"}, strong, read(strengths), read(result.of_node),
           write(within_one), Join{});
  for_each(ctx, {nodes, "aggregate: join"}, strong, read(strengths), read(within_one),
           write(result.of_node), Join{});
  return result;
}

// Row i has the `width` columns from i / height · width on.
struct FillBlocks {
  using IsScalarCode = void;
  int height;
  int width;

  FERRULE_INLINE void operator()(Index row, Span<Index> offsets, Span<Column> columns) const {
    offsets[row] = row * width;
    for (int k = 0; k < width && row + 1 < offsets.size(); ++k) {
      columns[row * width + k] = static_cast<Column>(row / height * width + k);
    }
  }
};

Pattern diagonal_blocks(Context& ctx, Index blocks, int height, int width) {
  Pattern pattern{blocks * height, blocks * width, Array<Index>(blocks * height + 1),
                  Array<Column>(blocks * height * width)};
  for_each(ctx, {pattern.rows + 1, "aggregate: nodes"}, write(pattern.offsets),
           write(pattern.columns), FillBlocks{height, width});
  return pattern;
}

}  // namespace

Aggregates aggregate(Context& ctx, const Pattern& pattern, const Array<double>& strengths,
                     double threshold, int block_size) {
  if (block_size == 1) return aggregate_nodes(ctx, pattern, strengths, threshold);
  // Two products add up the strengths within each block.
  const Index nodes = pattern.rows / block_size;
  Vector<double> ones(pattern.rows);
  fill(ctx, ones, 1);
  MatrixProduct by_columns(MatrixProduct::Columns::any_order);
  MatrixProduct by_blocks;
  const Vector<double> partial = by_columns.multiply<double>(
      ctx, {pattern, strengths}, {diagonal_blocks(ctx, nodes, block_size, 1), ones});
  const Vector<double> sums = by_blocks.multiply<double>(
      ctx, {diagonal_blocks(ctx, nodes, 1, block_size), ones}, {*by_columns.pattern(), partial});
  Aggregates result = aggregate_nodes(ctx, *by_blocks.pattern(), sums, threshold);
  result.block_size = block_size;
  result.is_strong = {};
  return result;
}

}  // namespace ferrule::detail
