// The roots of the aggregates are a maximal set of nodes that are more than two strong couplings
// apart (Bell, Dalton and Olson, 2012). Their priorities are hashed from their indices, so the
// outcome does not depend on the order in which items run.

#include "precond/multigrid/aggregates.hpp"

#include <ferrule/parallel/extremes.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/sparse/constructions.hpp"
#include "linalg/sparse/matrix_product.hpp"
#include "parallel/lanes.hpp"

namespace ferrule::detail {
namespace {

struct FindStrongest {
  Index first;

  FERRULE_INLINE void operator()(Index node, Lanes lanes, const PatternView& graph,
                                 Span<const double> strengths, Span<double> strongest,
                                 Span<NodeState> states, Span<NodeState> nearby) const {
    double most = 0;
    lanes.for_each(graph.begin(node), graph.end(node), [&](Index edge) {
      most = larger(most, graph.columns[edge] != node ? strengths[edge] : 0);
    });
    most = lanes.join(most, KeepExtreme<true>{});
    if (!lanes.is_first()) return;
    strongest[node] = most;
    nearby[node] = states[node] = most > 0 ? priority_of(first + node) : no_root;
  }
};

struct MarkStrong {
  double threshold;

  FERRULE_INLINE void operator()(Index node, Lanes lanes, const PatternView& graph,
                                 Span<const double> strengths, const WithGhosts<double>& strongest,
                                 Span<std::uint8_t> is_strong) const {
    lanes.for_each(graph.begin(node), graph.end(node), [&](Index edge) {
      const Index other = graph.columns[edge];
      const double least = threshold * threshold * smaller(strongest[node], strongest[other]);
      // In an unsymmetric matrix the other node may have no couplings of its own.
      const bool is_enough = strengths[edge] > 0 && strengths[edge] >= least;
      is_strong[edge] = (other == node) | is_enough;
    });
  }
};

struct StrongGraph {
  PatternView graph;
  Span<const std::uint8_t> is_strong;

  FERRULE_INLINE NodeState highest_around(Index node, const WithGhosts<NodeState>& states) const {
    NodeState highest = states[node];
    for (Index edge = graph.begin(node); edge < graph.end(node); ++edge) {
      highest = larger(highest, states[graph.columns[edge]] * is_strong[edge]);
    }
    return highest;
  }
};

struct Propagate {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index node, const StrongGraph& strong,
                                 const WithGhosts<NodeState>& states,
                                 Span<NodeState> nearby) const {
    if (nearby[node] != root && nearby[node] != no_root)
      nearby[node] = strong.highest_around(node, states);
  }
};

// Returns whether the node is still undecided.
struct Decide {
  using IsScalarCode = void;

  FERRULE_INLINE bool operator()(Index node, const StrongGraph& strong,
                                 const WithGhosts<NodeState>& nearby,
                                 Span<NodeState> states) const {
    const NodeState state = states[node];
    if (state == root || state == no_root) return false;
    const NodeState highest = strong.highest_around(node, nearby);
    if (highest != root && highest != state) return true;
    states[node] = highest == state ? root : no_root;
    return false;
  }
};

// A node that is left joins the neighbour that it is most strongly coupled to.
struct Join {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index node, const StrongGraph& strong,
                                 Span<const double> strengths, const WithGhosts<Index>& before,
                                 Span<Index> after) const {
    Index chosen = before[node];
    double best = 0;
    const Index end = chosen < 0 ? strong.graph.end(node) : 0;
    for (Index edge = strong.graph.begin(node); edge < end; ++edge) {
      if (strong.is_strong[edge] == 0 || strengths[edge] <= best) continue;
      const Index candidate = before[strong.graph.columns[edge]];
      if (candidate < 0) continue;
      chosen = candidate;
      best = strengths[edge];
    }
    after[node] = chosen;
  }
};

Aggregates aggregate_nodes(Context& ctx, const Pattern& graph, const Array<double>& strengths,
                           double threshold, LevelShape coarse_shape) {
  const Layout layout = row_layout(graph);
  const Index nodes = graph.rows;
  Marks is_strong(graph.nnz());
  Array<NodeState> states(nodes);
  Array<NodeState> nearby(nodes);
  {
    Array<double> strongest(nodes);
    GhostFetcher<double> fetch(graph);
    const auto rows = RowLanes::with_entries(ctx, nodes, graph.nnz() / 2);
    for_each(ctx, rows.range("aggregate: strongest"), graph.view(), read(strengths),
             write(strongest), write(states), write(nearby),
             rows.share(FindStrongest{layout.first()}));
    for_each(ctx, rows.range("aggregate: strong"), graph.view(), read(strengths),
             fetch(ctx, strongest), write(is_strong), rows.share(MarkStrong{threshold}));
  }
  const auto strong = bundle<StrongGraph>(graph.view(), read(is_strong));
  GhostFetcher<NodeState> fetch_states(graph);
  for (Index undecided = 1; undecided > 0;) {
    for_each(ctx, {nodes, "aggregate: propagate"}, strong, fetch_states(ctx, states),
             update(nearby), Propagate{});
    undecided = sum(ctx, {layout, "aggregate: decide"}, strong, fetch_states(ctx, nearby),
                    update(states), Decide{});
  }

  CoarseNodes coarse = number_roots(ctx, layout, states, coarse_shape);
  GhostFetcher<Index> fetch_numbers(graph);
  Array<Index> joined(nodes);
  for (int distance = 1; distance <= 2; ++distance) {
    for_each(ctx, {nodes, "aggregate: join"}, strong, read(strengths),
             fetch_numbers(ctx, coarse.numbers), write(joined), Join{});
    std::swap(coarse.numbers, joined);
  }
  return {1, one_in_each_row(ctx, layout, coarse.layout, coarse.numbers), std::move(is_strong)};
}

}  // namespace

Aggregates aggregate(Context& ctx, const Pattern& pattern, const Array<double>& strengths,
                     double threshold, int block_size, LevelShape coarse) {
  if (block_size == 1) return aggregate_nodes(ctx, pattern, strengths, threshold, coarse);
  // Two products add up the strengths within each block.
  const Layout nodes =
      Layout::from_local_size(row_layout(pattern).communicator(), pattern.rows / block_size);
  const auto identity = identity_pattern(ctx, nodes, nodes);
  Vector<double> ones(pattern.rows);
  fill(ctx, ones, 1);
  MatrixProduct by_columns(MatrixProduct::Columns::any_order);
  MatrixProduct by_blocks;
  const Vector<double> partial = by_columns.multiply<double>(
      ctx, {pattern, strengths}, {*expand_to_blocks(ctx, identity, block_size, 1), ones});
  const Vector<double> sums =
      by_blocks.multiply<double>(ctx, {*expand_to_blocks(ctx, identity, 1, block_size), ones},
                                 {*by_columns.pattern(), partial});
  return {block_size,
          aggregate_nodes(ctx, *by_blocks.pattern(), sums, threshold, coarse).membership,
          {}};
}

}  // namespace ferrule::detail
