#include <algorithm>
#include <bit>
#include <ferrule/parallel/for_each_team.hpp>
#include <ferrule/parallel/segments.hpp>

#include "runtime/format_text.hpp"

namespace ferrule {

Scratch detail::scratch_for(Index count, std::size_t element_size) {
  if (count < 0 || count > INT32_MAX)
    throw UsageError(format_text("a team's scratch cannot have {} elements", count));
  return {divide_up(volume({count, static_cast<Index>(element_size)}), scratch_alignment) *
          scratch_alignment};
}

const Range& detail::range_of(const Teams& teams) { return teams.range_; }

Teams::Teams(Index count, Scratch scratch, const char* label, Place place)
    : range_(count, label, place) {
  detail::info_of(range_).members = 128;
  detail::info_of(range_).scratch_bytes = detail::scratch_for(scratch.bytes, 1).bytes;
}

Teams Teams::width(Index items) const {
  Teams teams = *this;
  const auto threads = std::clamp<Index>(items, 32, detail::threads_per_block);
  detail::info_of(teams.range_).members =
      static_cast<int>(std::bit_ceil(static_cast<unsigned>(threads)));
  return teams;
}

Teams detail::teams_for_segments(const Range& range, Index offsets, Index segments) {
  if (range.dimensions() != 1) throw_rank_mismatch(range, 1);
  require_size("the offsets of segments", segments + 1, offsets);
  constexpr Index items_per_member = 4;
  const LaunchInfo& info = info_of(range);
  return Teams(segments, info.label, info.place)
      .width(range.size() / larger<Index>(segments, 1) / items_per_member)
      .flops(info.flops)
      .bytes(info.bytes);
}

}  // namespace ferrule
