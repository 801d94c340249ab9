#include "graph/ordering.hpp"

#include <cmath>

#include "graph/dissection.hpp"
#include "graph/elimination_tree.hpp"
#include "graph/minimum_degree.hpp"
#include "graph/separator_guess.hpp"
#include "graph/tasks.hpp"

namespace ferrule::detail {
namespace {

// A dissection takes about as long as this many flops of a factorisation, for each edge and vertex.
constexpr double dissection_flops = 20'000;
// Above this, minimum degree is slow and seldom the better.
constexpr Vertex most_for_minimum_degree = 100'000;
constexpr Vertex least_for_dissection_alone = 5000;

std::vector<Vertex> order_sparse(const WeightedGraph& graph, OrderingMethod method, int threads) {
  const bool chooses = method == OrderingMethod::automatic;
  const double size = static_cast<double>(graph.size() + graph.neighbours.items.size());
  const auto is_large_mesh = [&] {
    if (graph.size() > most_for_minimum_degree) return true;
    if (graph.size() < least_for_dissection_alone) return false;
    const double separator =
        guess_separator(graph.neighbours.starts, graph.neighbours.items.data()) *
        static_cast<double>(graph.total_weight()) / graph.size();
    return flops_for_separator(separator) > dissection_flops * size;
  };
  if (method == OrderingMethod::dissection || (chooses && is_large_mesh()))
    return dissection_order(graph, threads);
  std::vector<Vertex> local = minimum_degree_order(graph, graph.size());
  if (!chooses) return local;
  const double flops = EliminationTree(graph, local).flops;
  if (flops < dissection_flops * size) return local;
  std::vector<Vertex> nested = dissection_order(graph, threads);
  return EliminationTree(graph, nested).flops < flops ? nested : local;
}

std::vector<Vertex> order_groups(const WeightedGraph& graph, OrderingMethod method, int threads) {
  std::vector<Vertex> order = ascending(graph.size());
  // A dense row would be visited at every step, and comes last in any case.
  const double most_neighbours = larger(16.0, 10 * std::sqrt(static_cast<double>(graph.size())));
  std::vector<Vertex> sparse;
  std::vector<Vertex> dense;
  std::vector<Vertex> numbers(graph.size(), no_vertex);
  for (const Vertex v : order) {
    const bool is_dense = static_cast<double>(graph.neighbours[v].size()) > most_neighbours;
    if (!is_dense) numbers[v] = static_cast<Vertex>(sparse.size());
    (is_dense ? dense : sparse).push_back(v);
  }
  if (dense.empty()) return order_sparse(graph, method, threads);
  order =
      order_sparse(contract(graph, numbers, static_cast<Vertex>(sparse.size())), method, threads);
  for (Vertex& v : order) v = sparse[v];
  order.insert(order.end(), dense.begin(), dense.end());
  return order;
}

}  // namespace

GroupOrder fill_reducing_order(const WeightedGraph& graph, OrderingMethod method, int threads) {
  GroupOrder order{};
  order.groups = group_twins(graph, order.places);
  WeightedGraph merged;
  // Threads take some microseconds to start.
  if (graph.neighbours.items.size() < 20'000) threads = 1;
  if (order.groups < graph.size())
    with_threads(threads, [&] { merged = contract(graph, order.places, order.groups); });
  const std::vector<Vertex> place_of =
      inverse_of(order_groups(order.groups < graph.size() ? merged : graph, method, threads));
  for (Vertex& place : order.places) place = place_of[place];
  return order;
}

}  // namespace ferrule::detail
