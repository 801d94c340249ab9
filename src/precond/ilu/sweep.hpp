#pragma once

// Runs a kernel for each row of a triangle, after the rows that it depends on.

#include <ferrule/parallel/for_each_team.hpp>

#include "graph/graph.hpp"
#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

// The rows of one level do not depend on each other. No schedule changes a bit.
struct Sweep {
  // One team takes narrow levels in turn, and several share a wide one.
  struct Launch {
    Interval levels;
    Index teams;
  };
  static constexpr Index rows_of_a_team = 128;

  bool is_downward;
  Index size;
  // With no levels, one thread takes the rows in their order.
  std::vector<Launch> launches{{0, 1}};
  Array<Index> level_starts{};
  Array<Vertex> rows{};

  // A row depends on the columns that come before it in that direction.
  Sweep(const Context& ctx, const Pattern& pattern, bool downward);
};

template <class Kernel>
struct OverSweep {
  using IsScalarCode = void;
  Kernel on_row;
  Interval levels;
  bool is_downward;
  Index size;
  Index shares;

  template <class Operands>
  FERRULE_INLINE void operator()(Team team, Span<const Index> level_starts, Span<const Vertex> rows,
                                 const Operands& operands) const {
    if (rows.empty()) {
      return team.once([&] {
        for (Index k = 0; k < size; ++k) {
          for (Index share = 0; share < shares; ++share)
            on_row(is_downward ? k : size - 1 - k, share, operands);
        }
      });
    }
    for (Index level = levels.begin; level < levels.end; ++level) {
      const Index first = level_starts[level] + team.index() * Sweep::rows_of_a_team;
      const Index end = team.index() + 1 == team.count() ? level_starts[level + 1]
                                                         : first + Sweep::rows_of_a_team;
      team.for_each(end - first, shares,
                    [&](Index k, Index share) { on_row(rows[first + k], share, operands); });
    }
  }
};

// Calls kernel(row, share, operands) for each of a row's shares. `operands` gives that argument,
// and is told whether the launch is the first.
template <class Operands, class Kernel>
void for_each_in_sweep(Context& ctx, const Sweep& sweep, const char* label, Index shares,
                       const Operands& operands, const Kernel& kernel) {
  for (const Sweep::Launch& launch : sweep.launches) {
    for_each_team(
        ctx,
        Teams(launch.teams, label)
            .width(launch.teams == 1 ? threads_per_block : shares * Sweep::rows_of_a_team),
        read(sweep.level_starts), read(sweep.rows), operands(&launch == sweep.launches.data()),
        OverSweep<Kernel>{kernel, launch.levels, sweep.is_downward, sweep.size, shares});
  }
}

}  // namespace ferrule::detail
