#pragma once

#include <exception>
#include <ferrule/portable/detail/failure_record.hpp>

#if FERRULE_GPU_COMPILER
#include <ferrule/portable/detail/gpu_scope.hpp>
#elif FERRULE_DEVICE_PASS
#include <ferrule/portable/detail/omp_scope.hpp>
#endif

/// Ends this work item and fails its kernel, from any depth of calls. It does not return. The
/// context throws `KernelError` at its next wait. `message` is a C string, cut at 255 bytes.
#define FERRULE_THROW(message) ::ferrule::detail::fail_item(message, __FILE__, __LINE__)

namespace ferrule {

/// What `FERRULE_THROW` throws on a CPU. Only code that runs outside a kernel sees it.
class ItemFailure : public std::exception {
 public:
  ItemFailure(const char* message, const char* file, int line) : file_(file), line_(line) {
    detail::copy_text(message_, message);
  }

  /// The message, and where it was thrown.
  const char* what() const noexcept override { return message_; }
  const char* file() const noexcept { return file_; }
  int line() const noexcept { return line_; }

 private:
  char message_[detail::failure_text_capacity]{};
  const char* file_;
  int line_;
};

namespace detail {

[[noreturn]] FERRULE_HOST_DEVICE FERRULE_NO_INLINE inline void fail_item(const char* message,
                                                                         const char* file,
                                                                         int line) {
#if FERRULE_DEVICE_PASS
  fail_device_thread(message, file, line);
#else
  throw ItemFailure(message, file, line);
#endif
}

}  // namespace detail
}  // namespace ferrule
