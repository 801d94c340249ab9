#pragma once

#include <ferrule/runtime/error.hpp>
#include <string>

#include "runtime/collectives.hpp"

namespace ferrule::detail {

// Throws on every rank unless all give the same text for their options. Collective.
inline void require_same_options(ProcessGroup* group, const std::string& operation,
                                 const std::string& options) {
  if (group == nullptr) return;
  const auto hash = static_cast<Index>(std::hash<std::string>{}(options) >> 24);
  if (sum_over(group, {hash})[0] == hash * group->placement().ranks) return;
  throw UsageError(operation + ": the ranks were given different options");
}

}  // namespace ferrule::detail
