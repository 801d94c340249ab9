#pragma once

// A kernel whose teams all run at once, so that it can go through one loop after another. On a GPU
// the barrier between them costs less than a launch. Its loops' bodies must not fail.

#include <ferrule/parallel/for_each_team.hpp>

#include "runtime/grid_mailbox.hpp"

namespace ferrule::detail {

class Grid {
 public:
  FERRULE_INLINE Grid(Team team, GridMailbox* mailbox) : team_(team), mailbox_(mailbox) {
    // Others may have arrived at the first meeting, but not all.
    if (is_shared()) arrivals_ = atomic_load(mailbox->arrivals) & ~(GridMailbox::most_teams - 1U);
  }

  // A team's share of so many items, which is a subtree of the one order and fills its wavefronts.
  FERRULE_INLINE static Index items_per_team(Index size, Index teams) {
    Index items = 64;
    while (items * teams < size) items *= 2;
    return items;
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
    if (is_shared()) meet([] {});
    team_.once([] {});
  }

  // Likewise it adds up term(i), and has one member of each team call end(total). Every team must
  // have a term.
  template <class Term, class End>
  FERRULE_INLINE void sum(Index size, const Term& term, const End& end) {
    const Interval own = share(size);
    auto total = team_.sum(own.size(), [&](Index k) { return term(own.begin + k); });
    if (is_shared()) total = join_teams(total);
    team_.once([&] { end(total); });
  }

  // One member of one team calls body().
  template <class Body>
  FERRULE_INLINE void once(const Body& body) const {
    if (team_.index() == 0) team_.once(body);
  }

 private:
  // Only a GPU has several teams, and only the first wavefront of each takes part in a meeting.
  FERRULE_INLINE bool is_shared() const {
#if FERRULE_DEVICE_PASS && defined(__NVCC__)
    return team_.count() > 1 && threadIdx.x < wavefront_size;
#else
    return false;
#endif
  }

  FERRULE_INLINE Interval share(Index size) const {
    const Index items = items_per_team(size, team_.count());
    return {team_.index() * items, smaller(size, (team_.index() + 1) * items)};
  }

  // Polling one counter is far quicker than polling every team's value.
  template <class Post>
  FERRULE_INLINE void meet([[maybe_unused]] const Post& post) {
#if FERRULE_DEVICE_PASS && defined(__NVCC__)
    arrivals_ += GridMailbox::most_teams;
    if (threadIdx.x == 0) {
      post();
      const auto absent = static_cast<unsigned>(GridMailbox::most_teams - team_.count());
      asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(&mailbox_->arrivals),
                   "r"(team_.index() == 0 ? 1 + absent : 1)
                   : "memory");
      unsigned seen = 0;
      do {
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                     : "=r"(seen)
                     : "l"(&mailbox_->arrivals)
                     : "memory");
      } while (static_cast<int>(seen - arrivals_) < 0);
    }
    __syncwarp();
#endif
  }

  // Every team reads all values, which saves the trip that would bring it the total.
  template <class Value>
  FERRULE_INLINE Value join_teams(const Value& own) {
#if FERRULE_DEVICE_PASS && defined(__NVCC__)
    static_assert(sizeof(Value) <= GridMailbox::most_value_bytes);
    auto* values =
        reinterpret_cast<Value*>(mailbox_->values[arrivals_ / GridMailbox::most_teams % 2]);
    meet([&] { values[team_.index()] = own; });
    return tile_tree<GridMailbox::most_teams / wavefront_size, Value>(
        static_cast<int>(team_.count()), [&](int team) { return values[team]; }, Plus{});
#else
    return own;
#endif
  }

  Team team_;
  [[maybe_unused]] GridMailbox* mailbox_;
  unsigned arrivals_ = 0;  // at the end of the latest meeting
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
