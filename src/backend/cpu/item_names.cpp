#include "backend/cpu/item_names.hpp"

#include "runtime/format_text.hpp"

namespace ferrule::detail {

std::string indices_of(const LaunchInfo& info, Index item) {
  if (info.dimensions == 1) return std::to_string(item);
  std::string faster;
  for (int d = info.dimensions - 1; d > 0; --d) {
    const Index extent = larger<Index>(info.sides[d].size(), 1);
    faster = format_text(", {}{}", info.sides[d].begin + item % extent, faster);
    item /= extent;
  }
  return format_text("({}{})", info.sides[0].begin + item, faster);
}

std::string whereabouts(const LaunchInfo& info, Index item) {
  std::string text = *info.label != 0 ? format_text(", in '{}'", info.label) : "";
  if (info.dimensions == 1) return text;
  return format_text("{} at {}", text.empty() ? "," : text, indices_of(info, item));
}

}  // namespace ferrule::detail
