#pragma once

#include <ferrule/runtime/error.hpp>

namespace ferrule::detail {

// Two shared libraries that each link Ferrule statically have their own devices and queues. This
// remembers in which of the copies an object was made.
class LibraryCopy {
 public:
  void require_this_one(const char* object) const {
    if (mark_ != this_one()) refuse(object);
  }

 private:
  static const void* this_one();
  [[noreturn]] static void refuse(const char* object);

  const void* mark_ = this_one();
};

}  // namespace ferrule::detail
