#pragma once

// How an error names an item of a launch.

#include <ferrule/runtime/detail/launch.hpp>
#include <string>

namespace ferrule::detail {

// What the kernel was called with: "7", or over a box "(2, 3)".
std::string indices_of(const LaunchInfo& info, Index item);

// ", in 'advect' at (2, 3)", leaving out what the error's place and index already say.
std::string whereabouts(const LaunchInfo& info, Index item);

}  // namespace ferrule::detail
