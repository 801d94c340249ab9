#include "graph/graph.hpp"

#include <algorithm>
#include <numeric>

#include "graph/tasks.hpp"

namespace ferrule::detail {
namespace {

// The coarse vertices from `first` up to `end`.
WeightedGraph contract_part(const WeightedGraph& graph, std::span<const Vertex> group_of,
                            const Lists& members, Vertex first, Vertex end, bool weighs_edges) {
  WeightedGraph coarse{{}, std::vector<Vertex>(end - first)};
  Index most_edges = 0;
  for (Index k = members.starts[first]; k < members.starts[end]; ++k)
    most_edges += std::ssize(graph.neighbours[members.items[k]]);
  std::vector<Vertex>& all = coarse.neighbours.items;
  all.resize(most_edges);
  coarse.edge_weights.resize(weighs_edges ? most_edges : 0);
  coarse.neighbours.starts.reserve(end - first + 1);
  std::vector<Index> place_of(members.size(), -1);
  Index edges = 0;
  for (Vertex group = first; group < end; ++group) {
    const Index start = edges;
    for (const Vertex v : members[group]) {
      coarse.weights[group - first] += graph.weights[v];
      for (Index e = graph.neighbours.starts[v]; e < graph.neighbours.starts[v + 1]; ++e) {
        const Vertex other = group_of[graph.neighbours.items[e]];
        if (other == group || other == no_vertex) continue;
        // It selects, where a branch would be mispredicted.
        const bool is_new = place_of[other] < start;
        const Index place = place_of[other] = is_new ? edges : place_of[other];
        edges += is_new ? 1 : 0;
        all[place] = other;
        if (!weighs_edges) continue;
        Vertex& weight = coarse.edge_weights[place];
        const Index added = graph.edge_weights.empty() ? 1 : graph.edge_weights[e];
        weight = static_cast<Vertex>(smaller<Index>(weight + added, INT32_MAX));
      }
    }
    coarse.neighbours.starts.push_back(edges);
  }
  all.resize(edges);
  if (weighs_edges) coarse.edge_weights.resize(edges);
  return coarse;
}

WeightedGraph joined(const std::vector<WeightedGraph>& parts) {
  WeightedGraph whole;
  std::vector<Index> first_edges;
  for (const WeightedGraph& part : parts) {
    const Index first = first_edges.emplace_back(whole.neighbours.starts.back());
    for (Vertex v = 0; v < part.size(); ++v)
      whole.neighbours.starts.push_back(first + part.neighbours.starts[v + 1]);
    whole.weights.insert(whole.weights.end(), part.weights.begin(), part.weights.end());
  }
  whole.neighbours.items.resize(whole.neighbours.starts.back());
  if (std::ranges::any_of(parts,
                          [](const WeightedGraph& part) { return !part.edge_weights.empty(); }))
    whole.edge_weights.resize(whole.neighbours.items.size());
  in_tasks(std::ssize(parts), true, [&](Index k) {
    std::ranges::copy(parts[k].neighbours.items, whole.neighbours.items.begin() + first_edges[k]);
    if (!whole.edge_weights.empty())
      std::ranges::copy(parts[k].edge_weights, whole.edge_weights.begin() + first_edges[k]);
  });
  return whole;
}

}  // namespace

Lists group_by(std::span<const Vertex> keys, Vertex lists) {
  Lists grouped{std::vector<Index>(lists + 2), {}};
  for (const Vertex key : keys) {
    if (key >= 0) ++grouped.starts[key + 2];
  }
  std::partial_sum(grouped.starts.begin(), grouped.starts.end(), grouped.starts.begin());
  grouped.items.resize(grouped.starts.back());
  for (Vertex k = 0; k < std::ssize(keys); ++k) {
    if (keys[k] >= 0) grouped.items[grouped.starts[keys[k] + 1]++] = k;
  }
  grouped.starts.pop_back();
  return grouped;
}

std::vector<Vertex> ascending(Vertex count) {
  std::vector<Vertex> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::vector<Vertex> inverse_of(std::span<const Vertex> permutation) {
  std::vector<Vertex> inverse(permutation.size());
  for (Vertex k = 0; k < std::ssize(permutation); ++k) inverse[permutation[k]] = k;
  return inverse;
}

Index WeightedGraph::total_weight() const {
  return std::accumulate(weights.begin(), weights.end(), Index{0});
}

WeightedGraph symmetric_graph(const Lists& pattern, std::span<const Vertex> rows) {
  const Vertex n = pattern.size();
  Lists columns{std::vector<Index>(n + 2), std::vector<Vertex>(pattern.items.size())};
  for (const Vertex j : pattern.items) ++columns.starts[j + 2];
  std::partial_sum(columns.starts.begin(), columns.starts.end(), columns.starts.begin());
  for (Vertex i = 0; i < n; ++i) {
    for (const Vertex j : pattern[rows[i]]) columns.items[columns.starts[j + 1]++] = i;
  }
  WeightedGraph graph{{}, std::vector<Vertex>(n, 1)};
  std::vector<Vertex>& all = graph.neighbours.items;
  all.reserve(pattern.items.size());
  for (Vertex i = 0; i < n; ++i) {
    std::ranges::set_union(pattern[rows[i]], columns[i], std::back_inserter(all));
    all.erase(std::remove(all.begin() + graph.neighbours.starts.back(), all.end(), i), all.end());
    graph.neighbours.end_list();
  }
  return graph;
}

WeightedGraph contract(const WeightedGraph& graph, std::span<const Vertex> group_of, Vertex groups,
                       bool weighs_edges) {
  const Lists members = group_by(group_of, groups);
  constexpr Index edges_of_a_task = 30'000;
  const Index count = std::clamp<Index>(std::ssize(graph.neighbours.items) / edges_of_a_task, 1,
                                        smaller(threads_for_tasks(), 8));
  std::vector<WeightedGraph> parts(count);
  in_tasks(count, count > 1, [&](Index k) {
    parts[k] = contract_part(graph, group_of, members, static_cast<Vertex>(groups * k / count),
                             static_cast<Vertex>(groups * (k + 1) / count), weighs_edges);
  });
  return count == 1 ? std::move(parts[0]) : joined(parts);
}

Vertex group_twins(const WeightedGraph& graph, std::vector<Vertex>& group_of) {
  const Vertex n = graph.size();
  const auto scrambled = [](std::uint64_t v) {
    v = (v + 1) * 0x9e3779b97f4a7c15;
    return (v ^ v >> 32) * 0xd6e8feb86659fd93;
  };
  std::vector<std::uint64_t> hashes(n);
  for (Vertex v = 0; v < n; ++v) {
    hashes[v] = scrambled(v);
    for (const Vertex u : graph.neighbours[v]) hashes[v] += scrambled(u);
  }
  // Any grouping gives a valid order, so a collision of hashes could only add fill.
  group_of.assign(n, no_vertex);
  Vertex groups = 0;
  for (Vertex v = 0; v < n; ++v) {
    if (group_of[v] != no_vertex) continue;
    group_of[v] = groups++;
    for (const Vertex u : graph.neighbours[v]) {
      if (u > v && hashes[u] == hashes[v]) group_of[u] = group_of[v];
    }
  }
  return groups;
}

}  // namespace ferrule::detail
