#pragma once

#include <cstdint>
#include <ferrule/portable/index.hpp>
#include <span>
#include <vector>

namespace ferrule::detail {

using Vertex = std::int32_t;
inline constexpr Vertex no_vertex = -1;

// Lists of vertices, one after another.
struct Lists {
  std::vector<Index> starts{0};
  std::vector<Vertex> items;

  Vertex size() const { return static_cast<Vertex>(starts.size() - 1); }
  std::span<const Vertex> operator[](Vertex list) const {
    return {items.data() + starts[list], items.data() + starts[list + 1]};
  }
  void end_list() { starts.push_back(std::ssize(items)); }
};

// List k has the positions whose key is k, ascending. A negative key is in none.
Lists group_by(std::span<const Vertex> keys, Vertex lists);

// From zero.
std::vector<Vertex> ascending(Vertex count);
std::vector<Vertex> inverse_of(std::span<const Vertex> permutation);

// An undirected graph with no loops. A vertex's weight is the number of unknowns that it stands
// for.
struct WeightedGraph {
  Lists neighbours;
  std::vector<Vertex> weights;
  std::vector<Vertex> edge_weights{};  // only in the coarse graphs of a dissection

  Vertex size() const { return neighbours.size(); }
  Index total_weight() const;
};

// The graph of B + Bᵀ, where row i of B is row rows[i] of the pattern.
WeightedGraph symmetric_graph(const Lists& pattern, std::span<const Vertex> rows);

// Merges the vertices of each group into one, and drops those that are in none.
WeightedGraph contract(const WeightedGraph& graph, std::span<const Vertex> group_of, Vertex groups,
                       bool weighs_edges = false);

// Gives one group to vertices that have the same neighbours and are neighbours themselves, as the
// unknowns of a node are. Returns the number of groups.
Vertex group_twins(const WeightedGraph& graph, std::vector<Vertex>& group_of);

}  // namespace ferrule::detail
