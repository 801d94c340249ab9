#include "precond/direct/analysis.hpp"

#include <algorithm>
#include <numeric>

#include "graph/ordering.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

Sequence in_given_order(std::span<const Index> order, Vertex n) {
  Sequence sequence{std::vector<Vertex>(n, no_vertex), n, std::vector<Vertex>(n, no_vertex),
                    std::vector<bool>(n)};
  require_size("direct: the order", n, std::ssize(order));
  for (Vertex place = 0; place < n; ++place) {
    const Index v = order[place];
    if (v < 0 || v >= n || std::exchange(sequence.group_of[v], place) != no_vertex) {
      throw UsageError(format_text(
          "direct: the order is no permutation: its element {}, which is {}, repeats or is outside",
          place, v));
    }
  }
  return sequence;
}

Sequence choose_sequence(const WeightedGraph& graph, const std::vector<Vertex>& partners,
                         const DirectOptions& options, int threads) {
  const Vertex n = graph.size();
  if (!options.order.empty()) return in_given_order(options.order, n);
  if (options.ordering == Ordering::natural) {
    std::vector<Index> ascending(n);
    std::iota(ascending.begin(), ascending.end(), 0);
    return in_given_order(ascending, n);
  }
  Sequence sequence{std::vector<Vertex>(n), 0, partners, std::vector<bool>(n)};
  std::vector<Vertex>& group_of = sequence.group_of;
  for (Vertex v = 0; v < n; ++v)
    group_of[v] =
        partners[v] != no_vertex && partners[v] < v ? group_of[partners[v]] : sequence.groups++;

  WeightedGraph merged;
  const WeightedGraph* groups = &graph;
  if (sequence.groups < n) groups = &(merged = contract(graph, group_of, sequence.groups));
  std::vector<Vertex> twins;
  if (const Vertex fewer = group_twins(*groups, twins); fewer < sequence.groups) {
    groups = &(merged = contract(*groups, twins, sequence.groups = fewer));
    for (Vertex& group : group_of) group = twins[group];
  }
  const OrderingMethod method = options.ordering == Ordering::automatic ? OrderingMethod::automatic
                                : options.ordering == Ordering::dissection
                                    ? OrderingMethod::dissection
                                    : OrderingMethod::minimum_degree;
  const std::vector<Vertex> place_of = inverse_of(fill_reducing_order(*groups, method, threads));
  for (Vertex& group : group_of) group = place_of[group];
  return sequence;
}

}  // namespace

Analysis::Analysis(const Lists& pattern, Balance balanced, const DirectOptions& options,
                   int threads)
    : balance(std::move(balanced)),
      graph(symmetric_graph(pattern, balance.row_of_column)),
      sequence(choose_sequence(graph, balance.partners, options, threads)),
      tree(graph, sequence) {}

}  // namespace ferrule::detail
