#pragma once

#include <atomic>
#include <ferrule/runtime/context.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ferrule::detail {

class Queue;

// One device. Back ends are never destroyed, so that static arrays can use them at exit.
class Backend {
 public:
  struct Counters {
    std::atomic<Index> launches, allocations, bytes_in_use, uploads, downloads, stream_waits;
  };

  Backend(DeviceKind kind, int ordinal, std::string name)
      : kind_(kind), ordinal_(ordinal), name_(std::move(name)) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual std::string description() const = 0;
  virtual Index memory_bytes() const = 0;
  virtual std::shared_ptr<Queue> make_queue(const ContextOptions& options) = 0;

  // Zero if unknown.
  virtual double peak_bytes_per_second() const { return 0; }
  // Ranges for the vendor's profiler.
  virtual void push_range(const char* /*name*/) {}
  virtual void pop_range() {}

  // For `DeviceScope`. The first returns the ordinal that was current, if it changed that.
  virtual std::optional<int> make_current() noexcept { return std::nullopt; }
  virtual void restore_current(int /*previous*/) noexcept {}

  DeviceKind kind() const { return kind_; }
  bool is_host() const { return kind_ == DeviceKind::host; }
  int ordinal() const { return ordinal_; }
  const std::string& name() const { return name_; }
  Counters& counters() { return counters_; }

 private:
  DeviceKind kind_;
  int ordinal_;
  std::string name_;
  Counters counters_{};
};

inline std::string numbered_name(const std::string& kind, int ordinal) {
  return ordinal == 0 ? kind : kind + ":" + std::to_string(ordinal);
}

// The accelerators of the one kind that this build supports.
struct Accelerators {
  std::vector<Backend*> present;
  std::string why_none;
};

// Each back end defines its part of these. All are lazy.
Backend& host_backend();
Backend& sim_backend(int ordinal);
inline constexpr int sim_device_count = 2;
// `cuda`, `hip`, `omp`, or empty.
const char* accelerator_kind_name();
const Accelerators& accelerators();

}  // namespace ferrule::detail
