#pragma once

#include <ferrule/portable/index.hpp>
#include <stdexcept>
#include <string>

namespace ferrule {

/// A line of source code. As a default argument, `Place::here()` is the caller's.
struct Place {
  /// As the compiler names it.
  const char* file = "";
  int line = 0;

  /// The place of the call.
  static constexpr Place here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// The base of everything that Ferrule throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call breaks a rule of the API: mismatched sizes, aliased vectors, a conflict with a guard.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The named device is unknown, absent or not part of this build.
class DeviceNotFound : public Error {
 public:
  DeviceNotFound(const std::string& message, bool is_unknown_name)
      : Error(message), is_unknown_name_(is_unknown_name) {}

  /// Whether no machine could have a device of that name.
  bool is_unknown_name() const noexcept { return is_unknown_name_; }

 private:
  bool is_unknown_name_;
};

/// The host or a device has no room. The context stays usable.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written, or its content is wrong.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A work item failed. The context stays usable.
class KernelError : public Error {
 public:
  KernelError(const std::string& message, const std::string& file, int line, Index index);

  /// What the item said.
  const char* message() const noexcept { return message_.what(); }
  /// Where it said so.
  const char* file() const noexcept { return file_.what(); }
  int line() const noexcept { return line_; }
  /// The lowest index that failed.
  Index index() const noexcept { return index_; }

 private:
  // Unlike a string, a runtime_error is copied without allocating.
  std::runtime_error message_;
  std::runtime_error file_;
  int line_;
  Index index_;
};

/// A call to a vendor's runtime or library failed.
class DeviceError : public Error {
 public:
  /// For a call at a place in this process.
  DeviceError(const std::string& call, Place place, const std::string& status, bool poisoned);
  /// For another rank's call, with its whole message.
  DeviceError(const std::string& message, const std::string& status)
      : Error(message), status_(status), poisoned_(false) {}

  /// The vendor's name for the status.
  const char* status() const noexcept { return status_.what(); }
  /// Whether the device is lost until the process ends.
  bool poisoned() const noexcept { return poisoned_; }

 private:
  std::runtime_error status_;
  bool poisoned_;
};

/// Receives the errors that cannot be thrown, such as those that a destructor finds.
using ErrorHandler = void (*)(const std::exception&);

/// Replaces the handler and returns the old one. The default prints to standard error, and a null
/// handler restores it.
ErrorHandler set_unseen_error_handler(ErrorHandler handler) noexcept;

namespace detail {

// Hands the exception being handled to the handler.
void report_unseen_error() noexcept;

[[noreturn]] void throw_size_mismatch(const char* operation, Index expected, Index actual);

inline void require_size(const char* operation, Index expected, Index actual) {
  if (expected != actual) throw_size_mismatch(operation, expected, actual);
}

}  // namespace detail
}  // namespace ferrule
