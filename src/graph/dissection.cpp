#include "graph/dissection.hpp"

#include <algorithm>
#include <memory>

#include "graph/minimum_degree.hpp"
#include "graph/separator.hpp"
#include "graph/tasks.hpp"

namespace ferrule::detail {
namespace {

constexpr Vertex largest_leaf = 200;

// Some of the whole graph's vertices, which fill a stretch of the order.
struct Part {
  WeightedGraph graph;
  std::vector<Vertex> originals;
  Vertex first_place;
};

// Labels the connected components, and returns their number. Small ones share a label, so that
// there are few.
Vertex label_components(const WeightedGraph& graph, std::vector<Vertex>& labels) {
  labels.assign(graph.size(), no_vertex);
  std::vector<Vertex> reached;
  Vertex count = 0;
  std::size_t in_label = largest_leaf;
  for (Vertex seed = 0; seed < graph.size(); ++seed) {
    if (labels[seed] != no_vertex) continue;
    reached.assign(1, seed);
    labels[seed] = count;
    for (std::size_t k = 0; k < reached.size(); ++k) {
      for (const Vertex u : graph.neighbours[reached[k]]) {
        if (labels[u] == no_vertex) reached.push_back(u);
        labels[u] = count;
      }
    }
    in_label += reached.size();
    if (in_label > largest_leaf) {
      in_label = reached.size();
      ++count;
    }
    for (const Vertex v : reached) labels[v] = count - 1;
  }
  return count;
}

// The parts for labels from zero up to `count`, one after another in the order.
std::vector<Part> split(const WeightedGraph& graph, std::span<const Vertex> originals,
                        Vertex first_place, std::span<const Vertex> labels, Vertex count) {
  std::vector<Part> parts(count);
  std::vector<Vertex> numbers(graph.size());
  for (Vertex v = 0; v < graph.size(); ++v) {
    if (labels[v] >= count) continue;
    numbers[v] = static_cast<Vertex>(parts[labels[v]].originals.size());
    parts[labels[v]].originals.push_back(originals[v]);
  }
  for (Vertex v = 0; v < graph.size(); ++v) {
    if (labels[v] >= count) continue;
    WeightedGraph& own = parts[labels[v]].graph;
    for (const Vertex u : graph.neighbours[v]) {
      if (labels[u] == labels[v]) own.neighbours.items.push_back(numbers[u]);
    }
    own.neighbours.end_list();
    own.weights.push_back(graph.weights[v]);
  }
  for (Part& part : parts) {
    part.first_place = first_place;
    first_place += part.graph.size();
  }
  return parts;
}

class Dissector {
 public:
  explicit Dissector(const WeightedGraph& whole) : whole_(whole), order_(whole.size()) {}

  std::vector<Vertex> run(int threads) {
    const std::vector<Vertex> all = ascending(whole_.size());
    with_threads(threads, [&] { tasks_.run([&] { dissect(whole_, all, 0); }); });
    return std::move(order_);
  }

 private:
  void dissect(const WeightedGraph& graph, std::span<const Vertex> originals, Vertex first_place) {
    if (graph.size() <= largest_leaf) return order_leaf(originals, first_place);
    std::vector<Vertex> labels;
    Vertex count = label_components(graph, labels);
    if (count == 1) {
      const std::vector<Side> sides = find_separator(graph);
      const Index lighter = smaller(std::ranges::count(sides, 0), std::ranges::count(sides, 1));
      // Too lopsided a cut shows a graph with no good separators, and would make the recursion
      // deep.
      if (lighter <= graph.size() / 50) return order_leaf(originals, first_place);
      labels.assign(sides.begin(), sides.end());
      count = 2;
      Vertex place = first_place + graph.size();
      for (Vertex v = graph.size() - 1; v >= 0; --v) {
        if (sides[v] == in_separator) order_[--place] = originals[v];
      }
    }
    for (Part& each : split(graph, originals, first_place, labels, count)) {
      const auto part = std::make_shared<const Part>(std::move(each));
      tasks_.start(graph.size() > 4 * largest_leaf,
                   [this, part] { dissect(part->graph, part->originals, part->first_place); });
    }
  }

  // The separators around the leaf are its halo. `originals` ascend.
  void order_leaf(std::span<const Vertex> originals, Vertex first_place) {
    const auto count = static_cast<Vertex>(originals.size());
    const auto find = [](std::span<const Vertex> sorted, Vertex v) {
      const auto at = std::ranges::lower_bound(sorted, v);
      return at != sorted.end() && *at == v ? static_cast<Vertex>(at - sorted.begin()) : no_vertex;
    };
    WeightedGraph leaf;
    std::vector<Vertex>& neighbours = leaf.neighbours.items;
    struct Outward {
      Vertex outside;
      Vertex inside;
      Index edge;
      auto operator<=>(const Outward&) const = default;
    };
    std::vector<Outward> outward;
    for (Vertex v = 0; v < count; ++v) {
      for (const Vertex u : whole_.neighbours[originals[v]]) {
        neighbours.push_back(find(originals, u));
        if (neighbours.back() == no_vertex) outward.push_back({u, v, std::ssize(neighbours) - 1});
      }
      leaf.neighbours.end_list();
      leaf.weights.push_back(whole_.weights[originals[v]]);
    }
    std::ranges::sort(outward);
    for (std::size_t k = 0; k < outward.size(); ++k) {
      neighbours[outward[k].edge] = leaf.size();
      neighbours.push_back(outward[k].inside);
      if (k + 1 < outward.size() && outward[k + 1].outside == outward[k].outside) continue;
      leaf.neighbours.end_list();
      leaf.weights.push_back(whole_.weights[outward[k].outside]);
    }
    for (const Vertex v : minimum_degree_order(leaf, count)) order_[first_place++] = originals[v];
  }

  const WeightedGraph& whole_;
  std::vector<Vertex> order_;
  TaskGroup tasks_;
};

}  // namespace

std::vector<Vertex> dissection_order(const WeightedGraph& graph, int threads) {
  return Dissector(graph).run(threads);
}

}  // namespace ferrule::detail
