#include <ferrule/runtime/detail/device_scope.hpp>

#include "runtime/backend.hpp"

namespace ferrule::detail {

DeviceScope::DeviceScope(Backend& device) noexcept
    : device_(device), previous_(device.make_current()) {}

DeviceScope::~DeviceScope() {
  if (previous_) device_.restore_current(*previous_);
}

}  // namespace ferrule::detail
