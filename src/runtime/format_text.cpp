#include "runtime/format_text.hpp"

namespace ferrule::detail {

std::string format_packed(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace ferrule::detail
