#include <charconv>
#include <ferrule/runtime/device.hpp>

#include "runtime/backend.hpp"
#include "runtime/environment.hpp"
#include "runtime/format_text.hpp"

namespace ferrule {
namespace {

using detail::Backend;

[[noreturn]] void refuse(std::string_view name, std::string_view reason, bool is_unknown = false) {
  throw DeviceNotFound(detail::format_text("device '{}' is {}: {}", name,
                                           is_unknown ? "unknown" : "not available", reason),
                       is_unknown);
}

int parse_ordinal(std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) return 0;
  const char* last = name.data() + name.size();
  int ordinal = 0;
  const auto [end, status] = std::from_chars(name.data() + colon + 1, last, ordinal);
  if (status != std::errc() || end != last || ordinal < 0) {
    refuse(name, "a device's number must follow the colon", true);
  }
  return ordinal;
}

void require_ordinal(std::string_view name, int ordinal, std::size_t count) {
  if (static_cast<std::size_t>(ordinal) < count) return;
  refuse(name, detail::format_text("the highest number of its kind is {}", count - 1));
}

Backend& find_named(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find(':'));
  const int ordinal = parse_ordinal(name);
  if (kind == "host") {
    require_ordinal(name, ordinal, 1);
    return detail::host_backend();
  }
  if (kind == "sim") {
    require_ordinal(name, ordinal, detail::sim_device_count);
    return detail::sim_backend(ordinal);
  }
  if (kind != "cuda" && kind != "hip" && kind != "omp") {
    refuse(name, "the known kinds are host, sim, cuda, hip and omp", true);
  }
  if (kind != detail::accelerator_kind_name()) refuse(name, "this build does not include it");
  const detail::Accelerators& accelerators = detail::accelerators();
  if (accelerators.present.empty()) refuse(name, accelerators.why_none);
  require_ordinal(name, ordinal, accelerators.present.size());
  return *accelerators.present[ordinal];
}

Backend& find(std::string_view name) {
  if (name != "auto") return find_named(name);
  const std::string_view chosen = detail::environment_value("FERRULE_DEVICE");
  if (!chosen.empty() && chosen != "auto") return find_named(chosen);
  return detail::backend_of(Device::all().front());
}

}  // namespace

Device::Device(std::string_view name) : backend_(&find(name)) {}

std::vector<Device> Device::all() {
  std::vector<Device> devices;
  for (Backend* backend : detail::accelerators().present) devices.emplace_back(*backend);
  devices.emplace_back(detail::host_backend());
  devices.emplace_back(detail::sim_backend(0));
  return devices;
}

Backend& detail::backend_of(const Device& device) { return *device.backend_; }

DeviceKind Device::kind() const { return backend_->kind(); }
int Device::ordinal() const { return backend_->ordinal(); }
const std::string& Device::name() const { return backend_->name(); }
std::string Device::description() const { return backend_->description(); }
Index Device::memory_bytes() const { return backend_->memory_bytes(); }

DeviceCounters Device::counters() const {
  const Backend::Counters& c = backend_->counters();
  return {c.launches, c.allocations, c.bytes_in_use, c.uploads, c.downloads, c.stream_waits};
}

}  // namespace ferrule
