#include "precond/ilu/sweep.hpp"

#include "runtime/context_state.hpp"

namespace ferrule::detail {

Sweep::Sweep(const Context& ctx, const Pattern& pattern, bool downward)
    : is_downward(downward), size(pattern.rows) {
  const bool is_host = ctx.device().kind() == DeviceKind::host;
  if (is_host && state_of(ctx).queue->host_threads() <= 2) return;
  const auto offsets = read(pattern.offsets).on_host();
  const auto columns = read(pattern.columns).on_host();
  std::vector<Vertex> level_of(size);
  Vertex count = 0;
  for (Index k = 0; k < size; ++k) {
    const Index i = downward ? k : size - 1 - k;
    for (Index e = offsets[i]; e < offsets[i + 1]; ++e) {
      if (downward ? columns[e] < i : columns[e] > i)
        level_of[i] = larger(level_of[i], level_of[columns[e]] + 1);
    }
    count = larger(count, level_of[i] + 1);
  }
  // A core reads the rows in their order much faster, so only wide levels repay its fellows.
  constexpr Index least_host_entries = 30'000;
  if (is_host && pattern.nnz() < least_host_entries * count) return;

  Lists levels = group_by(level_of, count);
  launches.clear();
  for (Vertex level = 0; level < count; ++level) {
    const Index width = std::ssize(levels[level]);
    const Index teams = width <= 4 * rows_of_a_team ? 1 : divide_up(width, rows_of_a_team);
    if (teams > 1 || launches.empty() || launches.back().teams > 1)
      launches.push_back({{level, level}, teams});
    ++launches.back().levels.end;
  }
  level_starts = Array<Index>(std::move(levels.starts));
  rows = Array<Vertex>(std::move(levels.items));
}

}  // namespace ferrule::detail
