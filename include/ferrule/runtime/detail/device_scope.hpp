#pragma once

#include <ferrule/runtime/device.hpp>
#include <optional>

namespace ferrule::detail {

// Makes a device the thread's current one, and afterwards gives the user's choice back. Every call
// to a vendor's runtime or library needs one, or it may start a context on another device.
class DeviceScope {
 public:
  explicit DeviceScope(Backend& device) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Backend& device_;
  std::optional<int> previous_;
};

}  // namespace ferrule::detail
