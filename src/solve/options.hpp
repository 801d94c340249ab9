#pragma once

#include <ferrule/solve/options.hpp>

namespace ferrule::detail {

inline constexpr int usual_block_size = 6;

// Throws `UsageError`, naming the option.
void validate(const SolveOptions& options, bool has_user_preconditioner);

}  // namespace ferrule::detail
