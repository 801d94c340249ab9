#include "graph/elimination_tree.hpp"

#include <utility>

namespace ferrule::detail {
namespace {

// Liu's method, with path compression.
std::vector<Vertex> find_parents(const WeightedGraph& graph, std::span<const Vertex> order,
                                 std::span<const Vertex> place_of) {
  std::vector<Vertex> parents(graph.size(), no_vertex);
  std::vector<Vertex> ancestors(graph.size(), no_vertex);
  for (Vertex k = 0; k < graph.size(); ++k) {
    for (const Vertex u : graph.neighbours[order[k]]) {
      for (Vertex j = place_of[u]; j != no_vertex && j < k;) {
        if (ancestors[j] == no_vertex) parents[j] = k;
        j = std::exchange(ancestors[j], k);
      }
    }
  }
  return parents;
}

}  // namespace

std::vector<Vertex> postorder_of(std::span<const Vertex> parents) {
  const auto n = static_cast<Vertex>(parents.size());
  std::vector<Vertex> sizes(n, 1);
  for (Vertex v = 0; v < n; ++v) {
    if (parents[v] != no_vertex) sizes[parents[v]] += sizes[v];
  }
  // From the roots down, each subtree takes the last places that its parent has left.
  std::vector<Vertex> postorder(n);
  std::vector<Vertex> ends(n);
  Vertex end_of_roots = n;
  for (Vertex v = n - 1; v >= 0; --v) {
    Vertex& end = parents[v] != no_vertex ? ends[parents[v]] : end_of_roots;
    postorder[ends[v] = end - 1] = v;
    end -= sizes[v];
  }
  return postorder;
}

double entries_of_trapezium(Index size, Index pivots) {
  return static_cast<double>(pivots) * static_cast<double>(2 * size - pivots + 1) / 2;
}

double flops_of_trapezium(Index size, Index pivots) {
  const auto squares = [](double n) { return n * (n + 1) * (2 * n + 1) / 6; };
  return squares(static_cast<double>(size)) - squares(static_cast<double>(size - pivots));
}

// A row of the factor is a subtree (Gilbert, Ng and Peyton, 1994). Its weight is added at each
// neighbour, and taken off where two of those paths meet and above the row's own vertex.
EliminationTree::EliminationTree(const WeightedGraph& graph, std::span<const Vertex> order)
    : column_weights(graph.size()) {
  const std::vector<Vertex> place_of = inverse_of(order);
  parents = find_parents(graph, order, place_of);
  postorder = postorder_of(parents);
  std::vector<Vertex> latest_in_row(graph.size(), no_vertex);
  std::vector<Vertex> sets = ascending(graph.size());
  const auto add = [&](Vertex row, Vertex column, Index weight) {
    column_weights[column] += weight;
    Vertex meeting = std::exchange(latest_in_row[row], column);
    if (meeting == no_vertex) return;
    while (sets[meeting] != meeting) meeting = sets[meeting] = sets[sets[meeting]];
    column_weights[meeting] -= weight;
  };
  for (const Vertex j : postorder) {
    const Index own = graph.weights[order[j]];
    add(j, j, own);
    for (const Vertex u : graph.neighbours[order[j]]) {
      if (place_of[u] > j) add(place_of[u], j, graph.weights[u]);
    }
    entries += entries_of_trapezium(column_weights[j], own);
    flops += flops_of_trapezium(column_weights[j], own);
    if (parents[j] == no_vertex) continue;
    column_weights[parents[j]] += column_weights[j] - own;
    sets[j] = parents[j];
  }
}

}  // namespace ferrule::detail
