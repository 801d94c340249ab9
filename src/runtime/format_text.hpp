#pragma once

// `fmt::format`, with its engine compiled once. Using it directly adds seconds to a file's build.

#include <fmt/core.h>

#include <string>

namespace ferrule::detail {

std::string format_packed(fmt::string_view pattern, fmt::format_args arguments);

template <class... Arguments>
std::string format_text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return format_packed(pattern, fmt::make_format_args(arguments...));
}

}  // namespace ferrule::detail
