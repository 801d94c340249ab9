#include "graph/separator.hpp"

#include <algorithm>
#include <ferrule/portable/random.hpp>
#include <optional>

#include "graph/bisection.hpp"
#include "graph/tasks.hpp"

namespace ferrule::detail {
namespace {

constexpr Vertex coarsest_size = 60;
constexpr int first_guesses = 4;
// Several separators are carried up to a graph that is this much smaller, and the best goes on.
constexpr Vertex tournament_ratio = 16;
constexpr Vertex least_tournament_size = 300;
constexpr int contestants = 4;

// Pairs each vertex with its free neighbour on the heaviest edge. Returns the number of groups.
Vertex pair_vertices(const WeightedGraph& graph, RandomStream& random,
                     std::vector<Vertex>& group_of) {
  const Vertex n = graph.size();
  // Shuffled within windows, so that neighbours' data stays in the cache.
  constexpr Vertex window = 2048;
  std::vector<Vertex> turns(n);
  std::uint64_t state = random.bits();
  for (Vertex k = 0; k < n; ++k) {
    state = state * 6364136223846793005 + 1442695040888963407;
    const auto other = k - static_cast<Vertex>((state >> 32) * (k % window + 1) >> 32);
    turns[k] = turns[other];
    turns[other] = k;
  }
  const Index heaviest = 2 + 3 * graph.total_weight() / (Index{2} * coarsest_size);
  std::vector<Vertex> mates(n, no_vertex);
  for (const Vertex v : turns) {
    if (mates[v] != no_vertex) continue;
    Vertex mate = v;
    float best = 0;
    for (Index e = graph.neighbours.starts[v]; e < graph.neighbours.starts[v + 1]; ++e) {
      const Vertex u = graph.neighbours.items[e];
      if (mates[u] != no_vertex || graph.weights[u] + graph.weights[v] > heaviest) continue;
      const auto edge = static_cast<float>(graph.edge_weights.empty() ? 1 : graph.edge_weights[e]);
      const float rating = edge * edge / static_cast<float>(graph.weights[u]);
      if (rating <= best) continue;
      best = rating;
      mate = u;
    }
    mates[v] = mate;
    mates[mate] = v;
  }
  group_of.resize(n);
  Vertex groups = 0;
  for (Vertex v = 0; v < n; ++v) group_of[v] = mates[v] < v ? group_of[mates[v]] : groups++;
  return groups;
}

// Grows one side from a vertex, breadth first. Its frontier is the separator.
Bisection grow_from(const WeightedGraph& graph, Vertex seed) {
  std::vector<Side> sides(graph.size(), 1);
  std::vector<Vertex> frontier{seed};
  sides[seed] = in_separator;
  Index grown = 0;
  Index rest = graph.total_weight() - graph.weights[seed];
  for (std::size_t k = 0; k < frontier.size() && grown < rest; ++k) {
    sides[frontier[k]] = 0;
    grown += graph.weights[frontier[k]];
    for (const Vertex u : graph.neighbours[frontier[k]]) {
      if (sides[u] != 1) continue;
      sides[u] = in_separator;
      rest -= graph.weights[u];
      frontier.push_back(u);
    }
  }
  return {graph, std::move(sides)};
}

// Each attempt has random numbers of its own.
template <class Attempt>
Bisection best_of(int attempts, bool are_long, RandomStream& random, const Attempt& attempt) {
  const std::uint64_t seed = random.bits();
  std::vector<std::optional<Bisection>> outcomes(attempts);
  in_tasks(attempts, are_long, [&](Index k) {
    RandomStream own(seed, k);
    outcomes[k] = attempt(own);
  });
  return std::move(
      **std::ranges::min_element(outcomes, {}, [](const auto& each) { return each->cost(); }));
}

Bisection bisect(const WeightedGraph& graph, Vertex tournament_size, RandomStream& random) {
  if (graph.size() <= tournament_size) {
    return best_of(contestants, true, random,
                   [&](RandomStream& own) { return bisect(graph, 0, own); });
  }
  std::vector<Vertex> group_of;
  const Vertex groups =
      graph.size() > coarsest_size ? pair_vertices(graph, random, group_of) : graph.size();
  if (groups > graph.size() - graph.size() / 10 - 1) {
    return best_of(first_guesses, false, random, [&](RandomStream& own) {
      Bisection guess = grow_from(graph, static_cast<Vertex>(own.bits() % graph.size()));
      refine(graph, guess);
      return guess;
    });
  }
  const Bisection coarse = bisect(contract(graph, group_of, groups, true), tournament_size, random);
  std::vector<Side> sides(graph.size());
  for (Vertex v = 0; v < graph.size(); ++v) sides[v] = coarse.sides[group_of[v]];
  Bisection fine(graph, std::move(sides));
  refine(graph, fine);
  return fine;
}

}  // namespace

std::vector<Side> find_separator(const WeightedGraph& graph) {
  RandomStream random(0, graph.size());
  const Vertex tournament_size = graph.size() / tournament_ratio;
  return bisect(graph, tournament_size >= least_tournament_size ? tournament_size : 0, random)
      .sides;
}

}  // namespace ferrule::detail
