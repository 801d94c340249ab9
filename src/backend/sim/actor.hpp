#pragma once

#include <ferrule/portable/index.hpp>

namespace ferrule::detail {

// Who is running: an item, a team's own code between two loops, or one item of a team's loop.
struct Actor {
  static constexpr Index plain_item = -2;
  static constexpr Index whole_team = -1;

  Index item = no_index;
  Index phase = 0;  // a new one begins at each barrier
  Index member = plain_item;

  bool operator==(const Actor&) const = default;

  // Whether a GPU may run both at once. Every member runs the team's own code.
  bool may_overlap(const Actor& other) const {
    return item != other.item ||
           (phase == other.phase && (member != other.member || member == whole_team));
  }
};

}  // namespace ferrule::detail
