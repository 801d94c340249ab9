#pragma once

// A span cannot tell a read from a write, nor either from an atomic. So before an element is
// blamed, a trial protects its page, and steps through each instruction that touches it.

#include <functional>
#include <optional>

#include "backend/sim/actor.hpp"

namespace ferrule::detail {

// An element that changed, and that actors which may overlap have indexed.
struct Suspect {
  std::byte* element;
  std::size_t bytes;
  std::optional<Index> team;  // if it is between the members of this one
};

struct Race {
  Actor earlier;
  Actor later;
};

// `run_items` must repeat the launch from its first state, and tell each change of actor. Only
// x86-64 can prove a race.
std::optional<Race> prove_race(const Suspect& suspect,
                               const std::function<void(void (*tell)(const Actor&))>& run_items);

}  // namespace ferrule::detail
