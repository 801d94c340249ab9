#pragma once

#include <ferrule/solve/options.hpp>

#include "precond/kind.hpp"

namespace ferrule::detail {

// Throws `UsageError`, naming the option.
void validate(const SolveOptions& options, bool has_user_preconditioner);

// The options that every rank must have alike, as text.
std::string collective_options(const SolveOptions& options);

inline const PreconditionerKind& kind_of(Precond precond) {
  return preconditioner_kinds().at(static_cast<std::size_t>(precond));
}

}  // namespace ferrule::detail
