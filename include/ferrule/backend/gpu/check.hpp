#pragma once

#include <ferrule/backend/gpu/runtime.hpp>
#include <ferrule/runtime/error.hpp>

/// Runs a call to the GPU runtime or to a vendor library, and throws if it fails: `OutOfMemory` for
/// a lack of resources, and otherwise `DeviceError`.
#define FERRULE_CHECK(...) \
  ::ferrule::detail::check_status((__VA_ARGS__), #__VA_ARGS__, ::ferrule::Place::here())

/// For destructors: a failure goes to the unseen-error handler.
#define FERRULE_CHECK_NOTHROW(...) \
  ::ferrule::detail::check_status_nothrow((__VA_ARGS__), #__VA_ARGS__, ::ferrule::Place::here())

namespace ferrule::detail {

struct StatusFacts {
  std::string name;
  bool out_of_resources;
  bool poisons_device = false;
};

// Specialised for each library's status type, with `static StatusFacts describe(Status)`.
template <class Status>
struct StatusTraits {
  static_assert(sizeof(Status) == 0,
                "FERRULE_CHECK does not know this status type; for a vendor library, include its "
                "header from <ferrule/vendor/>");
};

template <>
struct StatusTraits<gpu::Status> {
  // It also clears the runtime's last error, which has now been reported.
  static StatusFacts describe(gpu::Status status);
};

[[noreturn]] void throw_status(const StatusFacts& facts, const char* call, Place place);

// Success is zero in every library of both vendors.
template <class Status>
void check_status(Status status, const char* call, Place place) {
  if (status != Status{}) throw_status(StatusTraits<Status>::describe(status), call, place);
}

template <class Status>
void check_status_nothrow(Status status, const char* call, Place place) noexcept {
  if constexpr (std::is_same_v<Status, gpu::Status>) {
    if (status == gpu::error_shut_down) return;
  }
  try {
    check_status(status, call, place);
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

}  // namespace ferrule::detail
