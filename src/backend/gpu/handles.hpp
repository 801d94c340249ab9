#pragma once

// Owners of the runtime's handles.

#include <ferrule/backend/gpu/check.hpp>
#include <memory>
#include <type_traits>

namespace ferrule::detail {

// Makes a device current, and afterwards gives the user's choice back.
class DeviceScope {
 public:
  explicit DeviceScope(int device) noexcept {
    // A failure here shows in the call that follows.
    if (gpu::get_device(&previous_) != gpu::success || previous_ == device) return;
    changed_ = gpu::set_device(device) == gpu::success;
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (changed_) (void)gpu::set_device(previous_);
  }

 private:
  int previous_ = 0;
  bool changed_ = false;
};

// For clean-up. A lost device has already been reported, and would fail every release.
void report_unless_poisoned(gpu::Status status, const char* call) noexcept;

struct ReleaseHandle {
  void operator()(gpu::Stream stream) const {
    report_unless_poisoned(gpu::stream_destroy(stream), "destroying a stream");
  }
  void operator()(gpu::Event event) const {
    report_unless_poisoned(gpu::event_destroy(event), "destroying an event");
  }
  void operator()(gpu::Graph graph) const {
    report_unless_poisoned(gpu::graph_destroy(graph), "destroying a graph");
  }
  void operator()(gpu::GraphExec graph) const {
    report_unless_poisoned(gpu::graph_exec_destroy(graph), "destroying a graph");
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, ReleaseHandle>;

inline Owned<gpu::Stream> make_stream() {
  gpu::Stream stream = nullptr;
  FERRULE_CHECK(gpu::stream_create(&stream, gpu::stream_non_blocking));
  return Owned<gpu::Stream>(stream);
}

inline Owned<gpu::Event> record_event(gpu::Stream stream, unsigned flags) {
  gpu::Event event = nullptr;
  FERRULE_CHECK(gpu::event_create(&event, flags));
  Owned<gpu::Event> owned(event);
  FERRULE_CHECK(gpu::event_record(event, stream));
  return owned;
}

}  // namespace ferrule::detail
