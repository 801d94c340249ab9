#include "graph/minimum_degree.hpp"

#include <algorithm>

namespace ferrule::detail {
namespace {

// Vertices by degree, with the latest first.
class DegreeLists {
 public:
  DegreeLists(Vertex vertices, Index largest_degree)
      : heads_(largest_degree + 1, no_vertex), links_(vertices) {}

  void insert(Vertex v, Vertex degree) {
    links_[v] = {no_vertex, heads_[degree]};
    if (heads_[degree] != no_vertex) links_[heads_[degree]].previous = v;
    heads_[degree] = v;
    lowest_ = smaller(lowest_, degree);
  }

  void remove(Vertex v, Vertex degree) {
    const auto [previous, next] = links_[v];
    (previous != no_vertex ? links_[previous].next : heads_[degree]) = next;
    if (next != no_vertex) links_[next].previous = previous;
  }

  Vertex take_lowest() {
    while (heads_[lowest_] == no_vertex) ++lowest_;
    const Vertex v = heads_[lowest_];
    remove(v, lowest_);
    return v;
  }

 private:
  struct Links {
    Vertex previous;
    Vertex next;
  };

  std::vector<Vertex> heads_;
  std::vector<Links> links_;
  Vertex lowest_ = 0;
};

// An eliminated vertex becomes an element, which stands for the clique of its variables. A
// variable's list has its elements, and then the variables that no element already joins it to.
class QuotientGraph {
 public:
  QuotientGraph(const WeightedGraph& graph, Vertex count)
      : count_(count),
        remaining_(graph.total_weight()),
        nodes_(graph.size()),
        pool_(graph.neighbours.items),
        by_degree_(count, remaining_),
        next_twin_(count, no_vertex),
        last_twin_(count),
        buckets_(count, no_vertex),
        next_in_bucket_(count) {
    for (Vertex v = 0; v < graph.size(); ++v) {
      Node& node = nodes_[v];
      node.start = graph.neighbours.starts[v];
      node.length = static_cast<Vertex>(graph.neighbours[v].size());
      node.weight = graph.weights[v];
      for (const Vertex u : graph.neighbours[v]) node.degree += graph.weights[u];
      if (v < count) by_degree_.insert(last_twin_[v] = v, node.degree);
    }
    order_.reserve(count);
  }

  std::vector<Vertex> eliminate_all() {
    while (std::ssize(order_) < count_) {
      const Vertex pivot = by_degree_.take_lowest();
      number(pivot);
      form_element(pivot);
      measure_elements();
      for (const Vertex v : clique_) update_variable(v, pivot);
      merge_twins();
      store_element(pivot);
    }
    return std::move(order_);
  }

 private:
  struct Node {
    Index start = 0;
    Index mark = 0;  // an element's weight outside the clique is mark − base_; it is dead at −1
    Vertex length = 0;
    Vertex elements = 0;
    Vertex weight = 0;  // zero once eliminated or merged, and negative while in the clique
    Vertex degree = 0;  // of an element, its variables' weight
  };

  std::span<Vertex> list_of(Vertex v) {
    return std::span(pool_).subspan(nodes_[v].start, nodes_[v].length);
  }

  void number(Vertex v) {
    remaining_ -= std::abs(nodes_[v].weight);
    nodes_[v].weight = 0;
    for (Vertex twin = v; twin != no_vertex; twin = next_twin_[twin]) order_.push_back(twin);
  }

  void form_element(Vertex pivot) {
    clique_.clear();
    clique_weight_ = 0;
    const auto take = [&](std::span<const Vertex> variables) {
      for (const Vertex v : variables) {
        Node& node = nodes_[v];
        if (node.weight <= 0) continue;
        clique_weight_ += node.weight;
        node.weight = -node.weight;
        clique_.push_back(v);
        if (v < count_) by_degree_.remove(v, node.degree);
      }
    };
    for (const Vertex element : list_of(pivot).first(nodes_[pivot].elements)) {
      if (nodes_[element].mark >= 0) take(list_of(element));
      nodes_[element].mark = -1;
    }
    take(list_of(pivot).subspan(nodes_[pivot].elements));
  }

  void measure_elements() {
    base_ = ceiling_ + 1;
    ceiling_ = base_ + largest_element_;
    for (const Vertex v : clique_) {
      for (const Vertex element : list_of(v).first(nodes_[v].elements)) {
        Node& node = nodes_[element];
        if (node.mark < 0) continue;
        node.mark = (node.mark >= base_ ? node.mark : base_ + node.degree) + nodes_[v].weight;
      }
    }
  }

  // Prunes a variable's list, and bounds its degree outside the clique.
  void update_variable(Vertex v, Vertex pivot) {
    Node& node = nodes_[v];
    const std::span<Vertex> list = list_of(v);
    Index outside = 0;
    std::uint32_t hash = 0;
    Vertex kept = 0;
    for (const Vertex element : list.first(node.elements)) {
      Index& mark = nodes_[element].mark;
      if (mark == base_) mark = -1;  // the new element holds it all
      if (mark < 0) continue;
      outside += mark - base_;
      hash += list[kept++] = element;
    }
    const Vertex elements = kept;
    for (const Vertex u : list.subspan(node.elements)) {
      if (nodes_[u].weight <= 0) continue;
      outside += nodes_[u].weight;
      hash += list[kept++] = u;
    }
    if (kept == 0 && v < count_) {
      clique_weight_ += node.weight;
      return number(v);
    }
    // There is room, since the pivot or one of its elements has left the list.
    list[kept] = list[elements];
    list[elements] = pivot;
    node.elements = elements + 1;
    node.length = kept + 1;
    node.degree = static_cast<Vertex>(smaller<Index>(node.degree, outside));
    if (v >= count_) return;
    const auto bucket = static_cast<Vertex>(hash % count_);
    if (buckets_[bucket] == no_vertex) used_buckets_.push_back(bucket);
    next_in_bucket_[v] = buckets_[bucket];
    buckets_[bucket] = v;
  }

  void merge_twins() {
    for (const Vertex bucket : used_buckets_) {
      for (Vertex v = buckets_[bucket]; next_in_bucket_[v] != no_vertex; v = next_in_bucket_[v]) {
        if (nodes_[v].weight != 0) merge_twins_of(v);
      }
      buckets_[bucket] = no_vertex;
    }
    used_buckets_.clear();
  }

  void merge_twins_of(Vertex v) {
    Node& node = nodes_[v];
    const Index stamp = ++ceiling_;
    for (const Vertex entry : list_of(v)) nodes_[entry].mark = stamp;
    for (Vertex u = next_in_bucket_[v]; u != no_vertex; u = next_in_bucket_[u]) {
      Node& other = nodes_[u];
      if (other.weight == 0 || other.length != node.length || other.elements != node.elements ||
          !std::ranges::all_of(list_of(u), [&](Vertex k) { return nodes_[k].mark == stamp; })) {
        continue;
      }
      node.weight += other.weight;
      other.weight = 0;
      next_twin_[last_twin_[v]] = u;
      last_twin_[v] = last_twin_[u];
    }
  }

  void store_element(Vertex pivot) {
    Node& element = nodes_[pivot];
    element.start = std::ssize(pool_);
    for (const Vertex v : clique_) {
      Node& node = nodes_[v];
      if (node.weight == 0) continue;
      node.weight = -node.weight;
      node.degree =
          static_cast<Vertex>(smaller(node.degree + clique_weight_, remaining_) - node.weight);
      if (v < count_) by_degree_.insert(v, node.degree);
      pool_.push_back(v);
    }
    element.length = static_cast<Vertex>(std::ssize(pool_) - element.start);
    element.degree = static_cast<Vertex>(clique_weight_);
    largest_element_ = larger(largest_element_, clique_weight_);
  }

  Vertex count_;
  Index remaining_;
  std::vector<Node> nodes_;
  std::vector<Vertex> pool_;
  DegreeLists by_degree_;
  std::vector<Vertex> next_twin_;
  std::vector<Vertex> last_twin_;
  std::vector<Vertex> buckets_;
  std::vector<Vertex> next_in_bucket_;
  std::vector<Vertex> used_buckets_;
  std::vector<Vertex> order_;

  std::vector<Vertex> clique_;
  Index clique_weight_ = 0;
  Index largest_element_ = 0;
  Index base_ = 0;
  Index ceiling_ = 0;  // no mark is above it
};

}  // namespace

std::vector<Vertex> minimum_degree_order(const WeightedGraph& graph, Vertex count) {
  return QuotientGraph(graph, count).eliminate_all();
}

}  // namespace ferrule::detail
