#pragma once

// How `sim` follows what a kernel does. On every other device these pointers are null.

#include <cstddef>
#include <ferrule/portable/index.hpp>

namespace ferrule::detail {

// Follows the accesses to one array.
class Watch {
 public:
  // Called before an element is read or written. Which of the two is not known.
  virtual void touch(const void* element, std::size_t bytes) = 0;

  bool wants_touches = false;

 protected:
  Watch() = default;
  Watch(const Watch&) = default;
  Watch& operator=(const Watch&) = default;
  ~Watch() = default;
};

// A call of `body(k)` with its type erased.
struct Callback {
  void (*call)(const void* body, Index k);
  const void* body;

  template <class Body>
  static Callback to(const Body& body) {
    return {[](const void* erased, Index k) { (*static_cast<const Body*>(erased))(k); }, &body};
  }
  void operator()(Index k) const { call(body, k); }
};

// Follows one launch.
class Checker {
 public:
  // Never null.
  virtual Watch* watch(const void* data) = 0;
  // A kernel has this value by reference, so its accesses cannot be seen.
  virtual void watch_scalar(const void* data) = 0;

  virtual void enter_item(Index item) = 0;

  // The scratch of every team of the launch.
  virtual std::byte* scratch() = 0;
  // Enters the item, and calls team(item).
  virtual void run_team(Index item, Callback team) = 0;
  // Calls member(k) for each k below the count, as one loop of the current team.
  virtual void run_members(Index count, Callback member) = 0;

 protected:
  Checker() = default;
  Checker(const Checker&) = default;
  Checker& operator=(const Checker&) = default;
  ~Checker() = default;
};

// What a back end tells a launch's arguments as it turns them into the kernel's parameters.
struct Opening {
  Checker* checker = nullptr;
  bool is_serial = false;  // one thread runs all the items

  FERRULE_INLINE Watch* watch([[maybe_unused]] const void* data) const {
#if !FERRULE_DEVICE_PASS
    if (checker != nullptr) return checker->watch(data);
#endif
    return nullptr;
  }
};

}  // namespace ferrule::detail
