#pragma once

// Owners of the runtime's handles.

#include <ferrule/backend/gpu/check.hpp>
#include <ferrule/runtime/detail/device_scope.hpp>
#include <memory>
#include <type_traits>

namespace ferrule::detail {

// For clean-up. A lost device has already been reported, and would fail every release.
void report_unless_poisoned(gpu::Status status, const char* call) noexcept;

struct ReleaseHandle {
  Backend* device = nullptr;

  template <class Handle>
  void operator()(Handle handle) const {
    const DeviceScope scope(*device);
    destroy(handle);
  }

  static void destroy(gpu::Stream stream) {
    report_unless_poisoned(gpu::stream_destroy(stream), "destroying a stream");
  }
  static void destroy(gpu::Event event) {
    report_unless_poisoned(gpu::event_destroy(event), "destroying an event");
  }
  static void destroy(gpu::Graph graph) {
    report_unless_poisoned(gpu::graph_destroy(graph), "destroying a graph");
  }
  static void destroy(gpu::GraphExec graph) {
    report_unless_poisoned(gpu::graph_exec_destroy(graph), "destroying a graph");
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, ReleaseHandle>;

// These two need their device to be current.

inline Owned<gpu::Stream> make_stream(Backend& device) {
  gpu::Stream stream = nullptr;
  FERRULE_CHECK(gpu::stream_create(&stream, gpu::stream_non_blocking));
  return {stream, {&device}};
}

inline Owned<gpu::Event> record_event(Backend& device, gpu::Stream stream, unsigned flags) {
  gpu::Event event = nullptr;
  FERRULE_CHECK(gpu::event_create(&event, flags));
  Owned<gpu::Event> owned(event, {&device});
  FERRULE_CHECK(gpu::event_record(event, stream));
  return owned;
}

}  // namespace ferrule::detail
