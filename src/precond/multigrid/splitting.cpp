// PMIS (De Sterck, Yang and Heys, 2006), with priorities that rest on the global index.

#include "precond/multigrid/splitting.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "linalg/sparse/distribution.hpp"

namespace ferrule::detail {
namespace {

struct Neighbours {
  PatternView graph;
  Span<const std::uint8_t> marks;
  WithGhosts<NodeState> states;

  FERRULE_INLINE NodeState highest(Index point) const {
    NodeState found = no_root;
    for (Index edge = graph.begin(point), end = graph.end(point); edge < end; ++edge)
      found = larger(found, states[graph.columns[edge]] * marks[edge]);
    return found;
  }

  FERRULE_INLINE bool has_rival(Index point, NodeState own) const {
    for (Index edge = graph.begin(point), end = graph.end(point); edge < end; ++edge) {
      const NodeState other = states[graph.columns[edge]] * marks[edge];
      if (other > own && other != root) return true;
    }
    return false;
  }
};

// The points with the most dependants come first.
struct Prioritise {
  using IsScalarCode = void;
  Index first;

  FERRULE_INLINE void operator()(Index point, const PatternView& graph,
                                 Span<const std::uint8_t> influences,
                                 Span<NodeState> states) const {
    NodeState dependants = 0;
    for (Index edge = graph.begin(point), end = graph.end(point); edge < end; ++edge)
      dependants += influences[edge];
    states[point] = dependants == 0 ? no_root
                                    : smaller(dependants, NodeState{63}) << 25 |
                                          priority_of(first + point) >> 7;
  }
};

struct Select {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index point, const Neighbours& sources,
                                 const Neighbours& dependants, Span<NodeState> selected) const {
    const NodeState own = sources.states[point];
    const bool wins = own != root && own != no_root && !sources.has_rival(point, own) &&
                      !dependants.has_rival(point, own);
    selected[point] = wins ? root : own;
  }
};

// Returns whether the point is still undecided.
struct MarkCovered {
  using IsScalarCode = void;

  FERRULE_INLINE bool operator()(Index point, const Neighbours& sources,
                                 Span<NodeState> states) const {
    const NodeState own = sources.states[point];
    const bool was_open = own != root && own != no_root;
    const bool is_covered = was_open && sources.highest(point) == root;
    states[point] = is_covered ? no_root : own;
    return was_open && !is_covered;
  }
};

}  // namespace

Array<NodeState> split_points(Context& ctx, MarkedEntries depends_on, MarkedEntries influences) {
  const Layout layout = row_layout(depends_on.pattern);
  Array<NodeState> states(layout.local_size());
  Array<NodeState> selected(states.size());
  for_each(ctx, {states.size(), "split: priorities"}, influences.pattern.view(),
           read(influences.marks), write(states), Prioritise{layout.first()});
  GhostFetcher<NodeState> fetch(depends_on.pattern);
  GhostFetcher<NodeState> fetch_mirrored(influences.pattern);
  const auto neighbours = [](MarkedEntries graph, const GhostedVector<NodeState>& ghosted) {
    return bundle<Neighbours>(graph.pattern.view(), read(graph.marks), ghosted);
  };
  for (Index undecided = 1; undecided > 0;) {
    const auto of_sources = fetch(ctx, states);
    const auto of_dependants =
        &depends_on.pattern == &influences.pattern ? of_sources : fetch_mirrored(ctx, states);
    for_each(ctx, {states.size(), "split: select"}, neighbours(depends_on, of_sources),
             neighbours(influences, of_dependants), write(selected), Select{});
    undecided = sum(ctx, {layout, "split: cover"}, neighbours(depends_on, fetch(ctx, selected)),
                    write(states), MarkCovered{});
  }
  return states;
}

}  // namespace ferrule::detail
