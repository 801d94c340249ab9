#pragma once

#include <ferrule/portable/index.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

class Device;

namespace detail {
class Backend;
Backend& backend_of(const Device& device);
}  // namespace detail

/// The back end that drives a device.
enum class DeviceKind : std::uint8_t { host, sim, cuda, hip, omp };

/// What a device has done since the program started, over all its contexts.
struct DeviceCounters {
  Index launches = 0;      ///< A graph's replay counts as one.
  Index allocations = 0;   ///< Of arrays and scratch.
  Index bytes_in_use = 0;  ///< By live arrays and scratch.
  Index uploads = 0;       ///< Copies from the host.
  Index downloads = 0;     ///< Copies to the host.
  Index stream_waits = 0;  ///< Times that one context was ordered after another.
};

/// A place where kernels run. It is a cheap handle.
class Device {
 public:
  /// Finds `host`, `sim`, `cuda`, `cuda:1` and so on, or throws `DeviceNotFound`. `auto` is the
  /// one in `FERRULE_DEVICE` if that is set, else the first accelerator, else `host`.
  explicit Device(std::string_view name = "auto");

  /// The devices present, best first.
  static std::vector<Device> all();

  /// Its back end.
  DeviceKind kind() const;
  /// Its number among the devices of its kind.
  int ordinal() const;
  /// The name that finds it again.
  const std::string& name() const;
  /// The hardware, in words.
  std::string description() const;
  /// Zero if unknown.
  Index memory_bytes() const;
  /// What it has done so far.
  DeviceCounters counters() const;

  bool operator==(const Device&) const = default;

  explicit Device(detail::Backend& backend) : backend_(&backend) {}

 private:
  friend detail::Backend& detail::backend_of(const Device& device);
  detail::Backend* backend_;
};

}  // namespace ferrule
