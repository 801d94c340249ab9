#pragma once

#include <ferrule/ferrule.h>

#include <cstring>
#include <ferrule/linalg/vector.hpp>
#include <mutex>

namespace ferrule::c {

inline void require_pointer(const void* pointer, const char* name) {
  if (pointer == nullptr) throw UsageError(name + std::string(" is null"));
}

inline void require_between(Index value, Index least, Index most, const char* name) {
  if (value >= least && value <= most) return;
  throw UsageError(name + (" is " + std::to_string(value)) + ", but must be from " +
                   std::to_string(least) + " to " + std::to_string(most));
}

// What stands behind a context's handle. Everything that is made from it takes turns on it.
class Session {
 public:
  Session(const Communicator& communicator, const char* device)
      : ranks(communicator),
        ctx(ranks.make_context(device != nullptr ? device : "auto")),
        device_name(ctx.device().name()) {}

  // Runs this rank's part of a call. If that throws on one rank, it does on all.
  void run(const std::function<void()>& call) {
    const std::scoped_lock lock(mutex_);
    ranks.together([&] {
      call();
      ctx.synchronize();
    });
  }

  // A copy of the user's array, on the device.
  template <class T>
  Array<T> take(ferrule_memory memory, const void* data, Index size, const char* name) {
    require_array(memory, data, size, name);
    if (size == 0) return {};
    if (is_bytewise<T>(memory, data)) {
      std::vector<T> aligned(size);
      std::memcpy(aligned.data(), data, size * sizeof(T));
      return Array<T>(std::move(aligned));
    }
    return in_place<T>(memory, data, size).clone(ctx);
  }

  template <class T>
  void give(const Vector<T>& from, ferrule_memory memory, void* data, const char* name) {
    require_array(memory, data, from.size(), name);
    if (from.empty()) return;
    if (memory == FERRULE_HOST_MEMORY) {
      const auto elements = read(from).on_host();
      std::memcpy(data, elements.data(), from.size() * sizeof(T));
      return;
    }
    Vector<T> to(from.layout(), in_place<T>(memory, data, from.size()));
    copy(ctx, from, to);
  }

  const Communicator ranks;
  Context ctx;
  const std::string device_name;

 private:
  static void require_array(ferrule_memory memory, const void* data, Index size, const char* name) {
    require_between(memory, FERRULE_HOST_MEMORY, FERRULE_DEVICE_MEMORY, "the kind of memory");
    if (size > 0) require_pointer(data, name);
  }

  // C aligns a complex number only as its parts.
  template <class T>
  static bool is_bytewise(ferrule_memory memory, const void* data) {
    return memory == FERRULE_HOST_MEMORY &&
           reinterpret_cast<std::uintptr_t>(data) % alignof(T) != 0;
  }

  template <class T>
  Array<T> in_place(ferrule_memory memory, const void* data, Index size) {
    T* elements = static_cast<T*>(const_cast<void*>(data));
    return memory == FERRULE_HOST_MEMORY ? Array<T>::wrap(elements, size)
                                         : Array<T>::wrap(ctx, elements, size);
  }

  std::mutex mutex_;
};

}  // namespace ferrule::c
