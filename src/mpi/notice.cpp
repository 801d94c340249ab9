#include "mpi/notice.hpp"

#include <cstdio>
#include <ferrule/runtime/error.hpp>
#include <new>
#include <string>

namespace ferrule::detail {

Notice Notice::from(const std::exception_ptr& error, int rank) noexcept {
  Notice notice{0, 0, rank, Kind::other, 0, 0, {}, {}, {}};
  const auto describe = [&](Kind kind, const char* text, const char* origin = "") {
    notice.kind = kind;
    (void)std::snprintf(notice.text, sizeof notice.text, "%s", text);
    (void)std::snprintf(notice.origin, sizeof notice.origin, "%s", origin);
  };
  try {
    std::rethrow_exception(error);
  } catch (const UsageError& fault) {
    describe(Kind::usage, fault.what());
  } catch (const FileError& fault) {
    describe(Kind::file, fault.what());
  } catch (const OutOfMemory& fault) {
    describe(Kind::out_of_memory, fault.what());
  } catch (const std::bad_alloc&) {
    describe(Kind::out_of_memory, "out of memory on host");
  } catch (const DeviceNotFound& fault) {
    describe(fault.is_unknown_name() ? Kind::unknown_device : Kind::absent_device, fault.what());
  } catch (const KernelError& fault) {
    describe(Kind::kernel, fault.message(), fault.file());
    notice.line = fault.line();
    notice.index = fault.index();
  } catch (const DeviceError& fault) {
    describe(Kind::device, fault.what(), fault.status());
  } catch (const std::exception& fault) {
    describe(Kind::other, fault.what());
  } catch (...) {
    describe(Kind::other, "an exception of unknown type");
  }
  return notice;
}

void Notice::raise() const {
  const std::string message = text + (" (on rank " + std::to_string(rank) + ")");
  switch (kind) {
    case Kind::usage:
      throw UsageError(message);
    case Kind::file:
      throw FileError(message);
    case Kind::out_of_memory:
      throw OutOfMemory(message);
    case Kind::unknown_device:
    case Kind::absent_device:
      throw DeviceNotFound(message, kind == Kind::unknown_device);
    case Kind::kernel:
      throw KernelError(message, origin, line, index);
    case Kind::device:
      throw DeviceError(message, origin);
    default:
      throw Error(message);
  }
}

}  // namespace ferrule::detail
