#pragma once

// A kernel whose teams all run at once, so that it can go through one loop after another. On a GPU
// the barrier between them costs less than a launch. Its loops' bodies must not fail.

#include <ferrule/parallel/for_each_team.hpp>

#include "parallel/grid_meetings.hpp"

namespace ferrule::detail {

class Grid {
 public:
  FERRULE_INLINE Grid(Team team, GridMailbox* mailbox) : team_(team), meetings_(team, mailbox) {}

  // A team's share of so many items, which is a subtree of the one order and fills its wavefronts.
  FERRULE_INLINE static Index items_per_team(Index size, Index teams) {
    Index items = 64;
    while (items * teams < size) items *= 2;
    return items;
  }

  FERRULE_INLINE Interval share(Index size) const {
    const Index items = items_per_team(size, team_.count());
    return {team_.index() * items, smaller(size, (team_.index() + 1) * items)};
  }

  // The item of the team's share that this member takes in each sum, so that it can keep something
  // for it in registers. It is `no_index` unless there is just one.
  FERRULE_INLINE static Index only_item([[maybe_unused]] Interval own) {
#if FERRULE_HAS_GRID_MEETINGS
    if (own.size() <= blockDim.x && threadIdx.x < own.size()) return own.begin + threadIdx.x;
#endif
    return no_index;
  }

  // The team's own copy of a value, which only the end of a sum may change.
  template <class Value>
  FERRULE_INLINE Value& replicate(const Value& value) const {
    const Span<Value> copy = team_.scratch<Value>(1);
    team_.once([&] { copy[0] = value; });
    return *copy.data();
  }

  // Calls body(i) for each i below the size. Later loops see what it wrote.
  template <class Body>
  FERRULE_INLINE void for_each(Index size, const Body& body) {
    const Interval own = share(size);
    team_.for_each(own.size(), [&](Index k) { body(own.begin + k); });
    meetings_.meet();
    team_.once([] {});
  }

  // Which later items see what a sum's terms have written.
  enum class Writes : std::uint8_t { for_all, for_same_item };

  // Likewise it adds up term(i) over the teams' shares, and has one member of each call end(total).
  // Every team must have a term, and no thread over two. The shares are the same in all of a
  // kernel's sums. A total of zero may lose its sign.
  template <Writes Seen = Writes::for_all, class Term, class End>
  FERRULE_INLINE void sum(Interval own, const Term& term, const End& end) {
#if FERRULE_HAS_GRID_MEETINGS
    meetings_.sum<Seen == Writes::for_all>(own, term, end);
#else
    const auto total = team_.sum(own.size(), [&](Index k) { return term(own.begin + k); });
    team_.once([&] { end(total); });
#endif
  }

  // One member of one team calls body().
  template <class Body>
  FERRULE_INLINE void once(const Body& body) const {
    if (team_.index() == 0) team_.once(body);
  }

  // Each member's last call.
  FERRULE_INLINE void leave() { meetings_.leave(); }

 private:
  Team team_;
  GridMeetings meetings_;
};

// The threads that a grid can have, or zero. `sim` runs one as a single team.
inline Index most_grid_threads(const Context& ctx) {
  const int teams = ctx.device().kind() == DeviceKind::sim ? 4 : most_cooperative_teams(ctx);
  return Index{smaller(teams, GridMailbox::most_teams)} * threads_per_block;
}

template <class Kernel>
struct OverGrid {
  static constexpr int resident_blocks = 1;
  Kernel kernel;
  GridMailbox* mailbox;

  template <class... Spans>
  FERRULE_INLINE void operator()(Team team, Spans&&... spans) const {
    Grid grid(team, mailbox);
    kernel(grid, spans...);
    grid.leave();
  }
};

inline namespace FERRULE_COMPILER_NAMESPACE {

// Queues kernel(grid, spans…), with teams for a loop over those items, of which there is at least
// one. The scratch is for what it replicates.
template <class Kernel, class... Arguments>
void run_as_grid(Context& ctx, const Range& items, Scratch scratch, const Kernel& kernel,
                 const Arguments&... arguments) {
  const Index share = Grid::items_per_team(
      items.size(), larger(smaller(most_cooperative_teams(ctx), GridMailbox::most_teams), 1));
  const LaunchInfo& given = info_of(items);
  Range teams = range_of(Teams(divide_up(items.size(), share), scratch, given.label, given.place)
                             .width(share)
                             .flops(given.flops));
  info_of(teams).is_cooperative = true;
  Launch launch(ctx, info_of(teams));
  submit_each(
      ctx, launch, teams.size(),
      MakeTeamCall{launch, teams}(OverGrid<Kernel>{kernel, grid_mailbox(ctx)}, arguments...));
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule::detail
