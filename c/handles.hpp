#pragma once

#include <cstdint>
#include <ferrule/runtime/error.hpp>
#include <map>
#include <memory>
#include <mutex>

namespace ferrule::c {

class BadHandle : public UsageError {
 public:
  using UsageError::UsageError;
};

// A number that no handle of any kind has had.
std::uintptr_t next_handle();

// A handle is a number, never an address, so a stale one is known for what it is.
template <class Handle, class Object>
class Handles {
 public:
  explicit Handles(const char* kind) : kind_(kind) {}

  Handle add(std::shared_ptr<Object> object) {
    const std::uintptr_t number = next_handle();
    const std::scoped_lock lock(mutex_);
    objects_.emplace(number, std::move(object));
    return reinterpret_cast<Handle>(number);  // NOLINT(performance-no-int-to-ptr)
  }

  std::shared_ptr<Object> at(Handle handle) {
    const std::scoped_lock lock(mutex_);
    return find(handle)->second;
  }

  std::shared_ptr<Object> take(Handle handle) {
    const std::scoped_lock lock(mutex_);
    return std::move(objects_.extract(find(handle)).mapped());
  }

 private:
  auto find(Handle handle) {
    const auto found = objects_.find(reinterpret_cast<std::uintptr_t>(handle));
    if (found != objects_.end()) return found;
    throw BadHandle(std::string("the ") + kind_ +
                    (handle == nullptr ? " is null" : " has been destroyed, or never was one"));
  }

  const char* kind_;
  std::mutex mutex_;
  std::map<std::uintptr_t, std::shared_ptr<Object>> objects_;
};

}  // namespace ferrule::c
