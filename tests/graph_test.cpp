#include <algorithm>
#include <numeric>
#include <set>

#include "graph/dissection.hpp"
#include "graph/elimination_tree.hpp"
#include "graph/matching.hpp"
#include "graph/minimum_degree.hpp"
#include "graph/ordering.hpp"
#include "support.hpp"

namespace {

using namespace fr::detail;

Lists pattern_of(Vertex n, const std::function<std::set<Vertex>(Vertex)>& row) {
  Lists pattern;
  for (Vertex i = 0; i < n; ++i) {
    for (const Vertex j : row(i)) pattern.items.push_back(j);
    pattern.end_list();
  }
  return pattern;
}

WeightedGraph random_graph(Vertex n, unsigned edges_each, std::mt19937& random) {
  const Lists pattern = pattern_of(n, [&](Vertex /*i*/) {
    std::set<Vertex> row;
    for (unsigned k = random() % (edges_each + 1); k > 0; --k)
      row.insert(static_cast<Vertex>(random() % n));
    return row;
  });
  WeightedGraph graph = symmetric_graph(pattern, ascending(n));
  for (Vertex& weight : graph.weights) weight = static_cast<Vertex>(1 + random() % 3);
  return graph;
}

WeightedGraph square_grid(Vertex side) {
  const Lists pattern = pattern_of(side * side, [&](Vertex i) {
    return std::set{i % side > 0 ? i - 1 : i, i >= side ? i - side : i};
  });
  return symmetric_graph(pattern, ascending(side * side));
}

bool is_permutation(std::vector<Vertex> order, Vertex n) {
  std::ranges::sort(order);
  return order == ascending(n);
}

TEST(EliminationTree, AgreesWithEliminationByHand) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const WeightedGraph graph = random_graph(1 + trial, 1 + trial % 4, random);
    const std::vector<Vertex> order = minimum_degree_order(graph, graph.size());
    ASSERT_TRUE(is_permutation(order, graph.size()));
    const std::vector<Vertex> place_of = inverse_of(order);
    const EliminationTree tree(graph, order);
    std::vector<std::set<Vertex>> columns(graph.size());
    for (Vertex j = 0; j < graph.size(); ++j) {
      for (const Vertex u : graph.neighbours[order[j]]) columns[j].insert(place_of[u]);
      std::erase_if(columns[j], [j](Vertex i) { return i <= j; });
      Index weight = graph.weights[order[j]];
      for (const Vertex i : columns[j]) {
        weight += graph.weights[order[i]];
        columns[i].insert(columns[j].begin(), columns[j].end());
      }
      ASSERT_EQ(tree.column_weights[j], weight);
      ASSERT_EQ(tree.parents[j], columns[j].empty() ? no_vertex : *columns[j].begin());
    }
  }
}

TEST(Ordering, ATreeGetsNoFill) {
  constexpr Vertex n = 3000;
  std::mt19937 random(2);
  // Vertex 0 is a dense row.
  const Lists pattern = pattern_of(
      n, [&](Vertex i) { return std::set{i % 2 == 0 ? 0 : static_cast<Vertex>(random() % i)}; });
  const WeightedGraph tree = symmetric_graph(pattern, ascending(n));
  EXPECT_EQ(EliminationTree(tree, minimum_degree_order(tree, n)).entries, 2 * n - 1);
  for (const auto method : {OrderingMethod::automatic, OrderingMethod::dissection})
    EXPECT_LT(EliminationTree(tree, group_by(fill_reducing_order(tree, method, 1).places, n).items)
                  .entries,
              3 * n);
}

TEST(Ordering, DissectionMeetsGeorgesBoundWithAnyThreads) {
  constexpr Vertex side = 64;
  const WeightedGraph grid = square_grid(side);
  const std::vector<Vertex> order = dissection_order(grid, 1);
  ASSERT_TRUE(is_permutation(order, grid.size()));
  // His order of a nine-point grid gives 31/4 · n · log₂(side) entries, and five points take fewer.
  EXPECT_LT(EliminationTree(grid, order).entries, 0.4 * 7.75 * grid.size() * 6);
  EXPECT_EQ(dissection_order(grid, 3), order);

  std::mt19937 random(3);
  for (const unsigned edges : {0, 1, 2, 8})
    EXPECT_TRUE(is_permutation(dissection_order(random_graph(900, edges, random), 2), 900));
}

TEST(Matching, HasTheLargestProductOfAllPermutations) {
  constexpr Vertex n = 6;
  std::mt19937 random(4);
  const Lists pattern = pattern_of(n, [](Vertex /*i*/) { return std::set{0, 1, 2, 3, 4, 5}; });
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<LogSize> sizes(pattern.items.size());
    for (LogSize& size : sizes)
      size = random() % 2 == 0 ? log_of_zero : static_cast<int>(random() % 9) - 4;
    const auto total = [&](const std::vector<Vertex>& rows) {
      Index sum = 0;
      for (Vertex j = 0; j < n; ++j) sum += sizes[rows[j] * n + j];
      return sum;
    };
    Index best = INT64_MIN;
    std::vector<Vertex> rows = ascending(n);
    do {
      best = std::max(best, total(rows));
    } while (std::ranges::next_permutation(rows).found);

    const Matching matching(pattern, sizes);
    ASSERT_TRUE(is_permutation(matching.row_of_column, n));
    ASSERT_EQ(matching.unmatched_row != no_vertex, best < -1000);
    if (matching.unmatched_row != no_vertex) continue;
    EXPECT_EQ(total(matching.row_of_column), best);
    for (Vertex k = 0; k < n * n; ++k) {
      const Index scaled = sizes[k] + matching.row_shifts[k / n] + matching.column_shifts[k % n];
      EXPECT_TRUE(matching.row_of_column[k % n] == k / n ? scaled == 0 : scaled <= 0);
    }
  }
}

}  // namespace
