#include "precond/direct/analysis.hpp"

#include <algorithm>
#include <utility>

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
  if (options.ordering == Ordering::natural)
    return {ascending(n), n, std::vector<Vertex>(n, no_vertex), std::vector<bool>(n)};
  Sequence sequence{std::vector<Vertex>(n), 0, partners, std::vector<bool>(n)};
  std::vector<Vertex>& group_of = sequence.group_of;
  for (Vertex v = 0; v < n; ++v)
    group_of[v] =
        partners[v] != no_vertex && partners[v] < v ? group_of[partners[v]] : sequence.groups++;

  const OrderingMethod method = options.ordering == Ordering::automatic ? OrderingMethod::automatic
                                : options.ordering == Ordering::dissection
                                    ? OrderingMethod::dissection
                                    : OrderingMethod::minimum_degree;
  const GroupOrder order =
      sequence.groups == n
          ? fill_reducing_order(graph, method, threads)
          : fill_reducing_order(contract(graph, group_of, sequence.groups), method, threads);
  for (Vertex& group : group_of) group = order.places[group];
  sequence.groups = order.groups;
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
