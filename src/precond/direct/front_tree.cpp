#include "precond/direct/front_tree.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/elimination_tree.hpp"

namespace ferrule::detail {
namespace {

// A small front costs more to set up than some zeros cost to work on.
bool is_worth_merging(Index pivots, double zeros, double entries) {
  return zeros <= entries * (pivots <= 4 ? 0.8 : pivots <= 16 ? 0.4 : pivots <= 48 ? 0.12 : 0.04);
}

// For each group, the last one of its front.
std::vector<Vertex> amalgamate(const WeightedGraph& groups, const EliminationTree& tree) {
  struct Supernode {
    Index pivots;
    Index border;
    double nonzeros;

    double entries() const { return entries_of_trapezium(pivots + border, pivots); }
  };
  const Vertex n = groups.size();
  Lists children = group_by(tree.parents, n);
  std::vector<Supernode> nodes(n);
  std::vector<Vertex> tops(n);
  for (Vertex j = 0; j < n; ++j) {
    Supernode& node = nodes[tops[j] = j];
    node = {groups.weights[j], tree.column_weights[j] - groups.weights[j], 0};
    node.nonzeros = node.entries();
    const auto own = std::span(children.items).subspan(children.starts[j], children[j].size());
    std::ranges::sort(own, [&](Vertex a, Vertex b) {
      return std::pair(nodes[a].border, a) > std::pair(nodes[b].border, b);
    });
    for (const Vertex child : own) {
      const Supernode merged{node.pivots + nodes[child].pivots, node.border,
                             node.nonzeros + nodes[child].nonzeros};
      const bool adds_no_zeros = nodes[child].border == node.pivots + node.border;
      if (!adds_no_zeros &&
          !is_worth_merging(merged.pivots, merged.entries() - merged.nonzeros, merged.entries())) {
        continue;
      }
      node = merged;
      tops[child] = j;
    }
  }
  for (Vertex j = n - 1; j >= 0; --j) tops[j] = tops[tops[j]];
  return tops;
}

}  // namespace

FrontTree::FrontTree(const WeightedGraph& graph, const Sequence& sequence) {
  const WeightedGraph groups = contract(graph, sequence.group_of, sequence.groups);
  const EliminationTree tree(groups, ascending(groups.size()));
  const std::vector<Vertex> tops = amalgamate(groups, tree);

  std::vector<Vertex> front_of(groups.size());
  for (const Vertex j : tree.postorder) {
    if (tops[j] != j) continue;
    front_of[j] = size();
    parents.push_back(tree.parents[j]);
  }
  for (Vertex j = 0; j < groups.size(); ++j) front_of[j] = front_of[tops[j]];
  for (Vertex& parent : parents) parent = parent != no_vertex ? front_of[parent] : no_vertex;
  children = group_by(parents, size());

  // Pairs go first, so that none is cut by the end of a panel.
  const Lists groups_of_front = group_by(front_of, size());
  const Lists members = group_by(sequence.group_of, sequence.groups);
  const auto turn_of = [&](Vertex v) {
    return sequence.is_delayed[v] ? 2 : sequence.partners[v] != no_vertex ? 0 : 1;
  };
  for (Vertex front = 0; front < size(); ++front) {
    first_pivots.push_back(static_cast<Vertex>(order.size()));
    for (int turn = 0; turn < 3; ++turn) {
      for (const Vertex group : groups_of_front[front]) {
        for (const Vertex v : members[group]) {
          if (turn_of(v) != turn || sequence.partners[v] > v) continue;
          if (sequence.partners[v] != no_vertex) order.push_back(sequence.partners[v]);
          order.push_back(v);
        }
      }
    }
  }
  first_pivots.push_back(graph.size());
  find_borders(graph);
}

void FrontTree::find_borders(const WeightedGraph& graph) {
  const std::vector<Vertex> place_of = inverse_of(order);
  std::vector<Vertex> seen_by(graph.size(), no_vertex);
  std::vector<Vertex> position_of(graph.size());
  std::vector<Vertex> border;
  for (Vertex front = 0; front < size(); ++front) {
    const Vertex first = first_pivots[front];
    const Vertex end = first_pivots[front + 1];
    border.clear();
    const auto add = [&](Vertex place) {
      if (place >= end && std::exchange(seen_by[place], front) != front) border.push_back(place);
    };
    for (const Vertex child : children[front]) std::ranges::for_each(borders[child], add);
    for (Vertex place = first; place < end; ++place) {
      position_of[place] = place - first;
      for (const Vertex u : graph.neighbours[order[place]]) add(place_of[u]);
    }
    if (!std::ranges::is_sorted(border)) std::ranges::sort(border);
    for (Vertex k = 0; k < std::ssize(border); ++k) position_of[border[k]] = end - first + k;
    borders.items.insert(borders.items.end(), border.begin(), border.end());
    borders.end_list();
    positions_in_parent.resize(borders.items.size());
    for (const Vertex child : children[front]) {
      for (Index k = borders.starts[child]; k < borders.starts[child + 1]; ++k)
        positions_in_parent[k] = position_of[borders.items[k]];
    }
  }
}

std::vector<Vertex> FrontTree::front_of_each_place() const {
  std::vector<Vertex> fronts;
  for (Vertex front = 0; front < size(); ++front) fronts.resize(first_pivots[front + 1], front);
  return fronts;
}

double FrontTree::entries() const {
  double total = 0;
  for (Vertex f = 0; f < size(); ++f)
    total += entries_of_trapezium(pivots(f) + border(f), pivots(f));
  return total;
}

double FrontTree::flops() const {
  double total = 0;
  for (Vertex f = 0; f < size(); ++f) total += flops_of_trapezium(pivots(f) + border(f), pivots(f));
  return total;
}

void delay(Sequence& sequence, const FrontTree& tree, std::span<const Vertex> places, int fronts) {
  std::vector<Vertex> last_groups(tree.size());
  for (Vertex front = 0; front < tree.size(); ++front) {
    for (Vertex place = tree.first_pivots[front]; place < tree.first_pivots[front + 1]; ++place)
      last_groups[front] = larger(last_groups[front], sequence.group_of[tree.order[place]]);
  }
  for (const Vertex place : places) {
    auto front = static_cast<Vertex>(std::ranges::upper_bound(tree.first_pivots, place) -
                                     tree.first_pivots.begin() - 1);
    for (int k = 0; k < fronts && tree.parents[front] != no_vertex; ++k)
      front = tree.parents[front];
    for (const Vertex v : {tree.order[place], sequence.partners[tree.order[place]]}) {
      if (v == no_vertex) continue;
      sequence.group_of[v] = last_groups[front];
      sequence.is_delayed[v] = true;
    }
  }
  // Some groups are now empty.
  std::vector<Vertex> numbers(sequence.groups + 1);
  for (const Vertex group : sequence.group_of) numbers[group + 1] = 1;
  std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
  for (Vertex& group : sequence.group_of) group = numbers[group];
  sequence.groups = numbers.back();
}

}  // namespace ferrule::detail
