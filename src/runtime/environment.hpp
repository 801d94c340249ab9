#pragma once

#include <cstdlib>
#include <string_view>

namespace ferrule::detail {

// Empty if the variable is not set.
inline std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

inline bool environment_switch(const char* name) {
  const std::string_view value = environment_value(name);
  return !value.empty() && value != "0";
}

}  // namespace ferrule::detail
