#include "precond/direct/workspace.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace ferrule::detail {
namespace {

// Hands out stretches of the workspace, from the lowest gap that fits.
class Gaps {
 public:
  Index take(Index size) {
    if (size == 0) return 0;
    auto gap = std::ranges::find_if(gaps_, [&](const auto& each) { return each.second >= size; });
    const auto [start, length] = *gap;
    gap = gaps_.erase(gap);
    if (length > size) gaps_.emplace_hint(gap, start + size, length - size);
    peak_ = larger(peak_, start + size);
    return start;
  }

  void give_back(Index start, Index size) {
    if (size == 0) return;
    auto next = gaps_.lower_bound(start);
    if (start + size == next->first) {
      size += next->second;
      next = gaps_.erase(next);
    }
    if (next != gaps_.begin() && std::prev(next)->first + std::prev(next)->second == start) {
      std::prev(next)->second += size;
    } else {
      gaps_.emplace_hint(next, start, size);
    }
  }

  Index peak() const { return peak_; }

 private:
  std::map<Index, Index> gaps_{{0, no_index}};
  Index peak_ = 0;
};

Index update_entries(const Front& front) { return front.border() * front.border(); }

// A subtree's own stretch has a stack at each end. A front's update goes on one and its children's
// on the other, so that none is ever moved.
class TwoStacks {
 public:
  TwoStacks(std::span<Front> fronts, const FrontTree& tree, bool is_hermitian)
      : fronts_(fronts), tree_(tree), is_hermitian_(is_hermitian), sides_(fronts.size()) {}

  // Sets the distances from the ends, but for the root's update. Returns the stretch's size.
  Index measure(Vertex first, Vertex root) {
    for (Vertex f = root - 1; f >= first; --f) sides_[f] = !sides_[fronts_[f].parent];
    Index heights[2]{};
    Index peak = 0;
    for (Vertex f = first; f <= root; ++f) {
      Front& front = fronts_[f];
      Index& own = heights[sides_[f] ? 1 : 0];
      Index& other = heights[sides_[f] ? 0 : 1];
      if (f != root) front.update = std::exchange(own, own + update_entries(front));
      peak = larger(peak, own + other);
      for (const Vertex child : tree_.children[f])
        other -= child >= first ? update_entries(fronts_[child]) : 0;
      // This is first written after the assembly, and so may lie where the children were.
      if (is_hermitian_) peak = larger(peak, own + (front.upper = other) + upper_entries(front));
    }
    return peak;
  }

  // A root's `upper` is at the low end.
  void place(Vertex first, Vertex root, Interval stretch) {
    for (Vertex f = first; f <= root; ++f) {
      Front& front = fronts_[f];
      const auto position = [&](bool is_high, Index distance, Index size) {
        return is_high ? stretch.end - distance - size : stretch.begin + distance;
      };
      if (f != root) front.update = position(!sides_[f], front.update, update_entries(front));
      if (is_hermitian_) front.upper = position(sides_[f], front.upper, upper_entries(front));
    }
  }

 private:
  static Index upper_entries(const Front& front) { return Index{front.size} * front.pivots; }

  std::span<Front> fronts_;
  const FrontTree& tree_;
  bool is_hermitian_;
  std::vector<bool> sides_;
};

}  // namespace

Index lay_out_workspace(std::span<Front> fronts, const FrontTree& tree, const Lists& levels,
                        std::span<const Vertex> first_fronts, bool is_hermitian) {
  // A level's updates lie side by side, and are given back once all have been used.
  struct Stretch {
    Index start;
    Index size;
    Index unused;
  };
  Gaps gaps;
  TwoStacks stacks(fronts, tree, is_hermitian);
  std::vector<Stretch> stretches(levels.size());
  std::vector<Vertex> level_of(tree.size());
  std::vector<Index> ends;
  for (Vertex level = 0; level < levels.size(); ++level) {
    Index updates = 0;
    ends.assign(1, 0);
    for (const Vertex f : levels[level]) {
      level_of[f] = level;
      updates += update_entries(fronts[f]);
      ends.push_back(ends.back() + stacks.measure(first_fronts[f], f));
    }
    Index next = (stretches[level] = {gaps.take(updates), updates, updates}).start;
    for (const Vertex f : levels[level]) {
      fronts[f].update = std::exchange(next, next + update_entries(fronts[f]));
      for (const Vertex child : tree.children[f]) {
        if (child >= first_fronts[f]) continue;
        Stretch& stretch = stretches[level_of[child]];
        const Index size = update_entries(fronts[child]);
        stretch.unused -= size;
        if (size > 0 && stretch.unused == 0) gaps.give_back(stretch.start, stretch.size);
      }
    }
    // A level of whole subtrees has no such children, and any other writes here after its assembly.
    const Index start = gaps.take(ends.back());
    gaps.give_back(start, ends.back());
    for (std::size_t k = 0; k < levels[level].size(); ++k) {
      const Vertex f = levels[level][k];
      stacks.place(first_fronts[f], f, {start + ends[k], start + ends[k + 1]});
    }
  }
  return gaps.peak();
}

}  // namespace ferrule::detail
