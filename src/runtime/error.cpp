#include <atomic>
#include <cstdio>
#include <ferrule/runtime/error.hpp>

#include "runtime/format_text.hpp"

namespace ferrule {
namespace {

void print_error(const std::exception& error) {
  (void)std::fprintf(stderr, "ferrule: an error was never collected: %s\n", error.what());
}

std::atomic<ErrorHandler> unseen_error_handler{print_error};

}  // namespace

KernelError::KernelError(const std::string& message, const std::string& file, int line, Index index)
    : Error(detail::format_text("{}:{}: a kernel failed at index {}: {}", file, line, index,
                                message)),
      message_(message),
      file_(file),
      line_(line),
      index_(index) {}

DeviceError::DeviceError(const std::string& call, Place place, const std::string& status,
                         bool poisoned)
    : Error(detail::format_text("{}:{}: {} failed with {}{}", place.file, place.line, call, status,
                                poisoned ? "; the device is unusable until the process ends" : "")),
      status_(status),
      poisoned_(poisoned) {}

ErrorHandler set_unseen_error_handler(ErrorHandler handler) noexcept {
  return unseen_error_handler.exchange(handler != nullptr ? handler : print_error);
}

void detail::report_unseen_error() noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    unseen_error_handler.load()(error);
  }
}

void detail::throw_size_mismatch(const char* operation, Index expected, Index actual) {
  throw UsageError(detail::format_text("{}: sizes do not match: expected {}, got {}", operation,
                                       expected, actual));
}

}  // namespace ferrule
