#pragma once

#include <ferrule/backend/submit.hpp>
#include <ferrule/parallel/detail/bind.hpp>
#include <ferrule/parallel/detail/over_teams.hpp>
#include <ferrule/parallel/range.hpp>

namespace ferrule {

/// The memory that each team of a launch may take. Amounts add: `scratch<double>(n) +
/// scratch<int>(m)`. Every GPU has 40 KB for a team, and an H100 about 220 KB.
struct Scratch {
  /// With the padding that keeps each piece aligned.
  Index bytes = 0;

  friend Scratch operator+(Scratch left, Scratch right) { return {left.bytes + right.bytes}; }
};

class Teams;

namespace detail {
Scratch scratch_for(Index count, std::size_t element_size);
// One item for each team.
const Range& range_of(const Teams& teams);
}  // namespace detail

/// Room for `count` elements, of which there are fewer than 2³¹.
template <class T>
Scratch scratch(Index count) {
  return detail::scratch_for(count, sizeof(T));
}

/// The teams of a launch: `n`, `{n, scratch<double>(64)}`, or either with a label last.
class Teams {
 public:
  Teams(Index count, const char* label = "", Place place = Place::here())
      : Teams(count, Scratch{}, label, place) {}
  Teams(Index count, Scratch scratch, const char* label = "", Place place = Place::here());

  /// The same teams, whose loops have about this many items. A GPU then gives each team that many
  /// threads, from 32 to 256, in place of 128. It changes no result.
  Teams width(Index items) const;

  /// See `Range::flops` and `Range::bytes`.
  Teams flops(Index count) const { return Teams(range_.flops(count)); }
  Teams bytes(Index count) const { return Teams(range_.bytes(count)); }

 private:
  friend const Range& detail::range_of(const Teams& teams);

  template <std::same_as<Range> Items>
  explicit Teams(const Items& range) : range_(range) {}

  Range range_;
};

namespace detail {
inline namespace FERRULE_COMPILER_NAMESPACE {

struct MakeTeamCall {
  Launch& launch;
  const Range& range;

  template <class Function, class... Arguments>
  auto operator()(Function&& function, const Arguments&... arguments) const {
    using Kernel = std::decay_t<Function>;
    require_valid_launch<Kernel, Arguments...>();
    static_assert(
        std::is_invocable_v<const Kernel&, Team&, const typename Bound<Arguments>::Parameter&...>,
        "a team's kernel takes a Team and then, in the launch's order, a Span<const T> for each "
        "read(a) and a Span<T> for each write(a) or update(a)");
    return Call<OverTeams<Kernel>, Bound<Arguments>...>{
        {std::forward<Function>(function), range.size(), info_of(range).scratch_bytes},
        {{arguments.bind(launch)}...}};
  }
};

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace detail

inline namespace FERRULE_COMPILER_NAMESPACE {

/// `for_each_team(ctx, teams, arrays…, kernel)` queues `kernel(team, spans…)` for each team. Teams
/// run in any order and at once. A failure's index is its team's.
template <class... List>
void for_each_team(Context& ctx, const Teams& teams, List&&... list) {
  const Range& range = detail::range_of(teams);
  detail::Launch launch(ctx, detail::info_of(range));
  auto call = detail::split_list(detail::MakeTeamCall{launch, range}, std::forward<List>(list)...);
  detail::submit_each(ctx, launch, range.size(), std::move(call));
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
