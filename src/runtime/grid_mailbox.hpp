#pragma once

#include <ferrule/runtime/context.hpp>

namespace ferrule::detail {

// Device memory through which the teams of a cooperative launch meet. A context has one, which
// starts as zero.
struct GridMailbox {
  static constexpr int most_teams = 128;
  static constexpr int most_value_bytes = 16;

  // Each meeting adds `most_teams` to it, however many there are.
  alignas(128) unsigned arrivals;
  // A team's value, in words that each hold four of its bytes beside the number of the sum. A team
  // can be one sum ahead of another, so there is room for two. A launch leaves them zero.
  alignas(128) unsigned long long words[2][most_value_bytes / 8][most_teams][2];
};

// These are zero and null unless the device has cooperative launches.
int most_cooperative_teams(const Context& ctx);
GridMailbox* grid_mailbox(const Context& ctx);

}  // namespace ferrule::detail
