#include "graph/bisection.hpp"

#include <algorithm>

namespace ferrule::detail {
namespace {

// A pass moves the separator towards one side only, which lets it cross a plateau as one sheet.
class Refiner {
 public:
  Refiner(const WeightedGraph& graph, Bisection& bisection)
      : graph_(graph), sides_(bisection.sides), bisection_(bisection), gains_(graph.size()) {
    for (Vertex v = 0; v < graph.size(); ++v) {
      if (sides_[v] == in_separator) separator_.push_back(v);
    }
  }

  // Returns whether it has gained.
  bool grow(Side side) {
    const Side other = 1 - side;
    queue_.clear();
    changes_.clear();
    for (const Vertex v : separator_) enqueue(v, gain_of(v, other));
    const auto patience = std::clamp<std::size_t>(2 * separator_.size(), 20, 400);
    double best = bisection_.cost();
    std::size_t best_changes = 0;
    for (std::size_t futile = 0; !queue_.empty() && futile < patience;) {
      std::pop_heap(queue_.begin(), queue_.end());
      const Candidate next = queue_.back();
      queue_.pop_back();
      if (sides_[next.vertex] != in_separator || gains_[next.vertex] != next.gain) continue;
      move(next.vertex, side);
      const double cost = bisection_.cost();
      futile = cost < best ? 0 : futile + 1;
      if (cost > 1.5 * best && futile > 5) break;
      if (futile > 0) continue;
      best = cost;
      best_changes = changes_.size();
    }
    for (; changes_.size() > best_changes; changes_.pop_back())
      put(changes_.back(), sides_[changes_.back()] == side ? in_separator : other);
    for (const Vertex v : changes_) {
      if (sides_[v] == in_separator) separator_.push_back(v);
    }
    std::erase_if(separator_, [&](Vertex v) { return sides_[v] != in_separator; });
    return best_changes > 0;
  }

 private:
  struct Candidate {
    Vertex gain;
    Vertex age;  // the latest comes first
    Vertex vertex;

    bool operator<(const Candidate& other) const {
      return gain != other.gain ? gain < other.gain : age < other.age;
    }
  };

  Vertex gain_of(Vertex v, Side other) const {
    Vertex gain = graph_.weights[v];
    for (const Vertex u : graph_.neighbours[v]) gain -= sides_[u] == other ? graph_.weights[u] : 0;
    return gain;
  }

  void enqueue(Vertex v, Vertex gain) {
    queue_.push_back({gains_[v] = gain, age_++, v});
    std::push_heap(queue_.begin(), queue_.end());
  }

  void put(Vertex v, Side side) {
    bisection_.weights[sides_[v]] -= graph_.weights[v];
    bisection_.weights[sides_[v] = side] += graph_.weights[v];
  }

  // Its neighbours on the other side take its place in the separator.
  void move(Vertex v, Side side) {
    const Side other = 1 - side;
    put(v, side);
    changes_.push_back(v);
    for (const Vertex u : graph_.neighbours[v]) {
      if (sides_[u] != other) continue;
      put(u, in_separator);
      changes_.push_back(u);
      Vertex gain = graph_.weights[u];
      for (const Vertex w : graph_.neighbours[u]) {
        if (sides_[w] == other) gain -= graph_.weights[w];
        if (sides_[w] == in_separator) enqueue(w, gains_[w] + graph_.weights[u]);
      }
      enqueue(u, gain);
    }
  }

  const WeightedGraph& graph_;
  std::vector<Side>& sides_;
  Bisection& bisection_;
  std::vector<Vertex> gains_;
  std::vector<Vertex> separator_;
  std::vector<Candidate> queue_;
  std::vector<Vertex> changes_;
  Vertex age_ = 0;
};

}  // namespace

Bisection::Bisection(const WeightedGraph& graph, std::vector<Side> of_vertices)
    : sides(std::move(of_vertices)) {
  for (Vertex v = 0; v < graph.size(); ++v) weights[sides[v]] += graph.weights[v];
}

double Bisection::cost() const {
  const auto left = static_cast<double>(weights[0]);
  const auto right = static_cast<double>(weights[1]);
  const double total = left + right + static_cast<double>(weights[in_separator]);
  // With all vertices on one side there is no separator, which must not look cheap.
  return static_cast<double>(larger<Index>(weights[in_separator], 1)) * total * total /
         (4 * left * right + 1e-3);
}

void refine(const WeightedGraph& graph, Bisection& bisection) {
  constexpr int most_passes = 12;
  Refiner refiner(graph, bisection);
  Side side = bisection.weights[0] < bisection.weights[1] ? 0 : 1;
  for (int pass = 0, futile = 0; pass < most_passes && futile < 2; ++pass, side = 1 - side)
    futile = refiner.grow(side) ? 0 : futile + 1;
}

}  // namespace ferrule::detail
