#pragma once

// Loads with a hint for the GPU's caches. The memory must not change during the kernel.

#include <ferrule/portable/annotations.hpp>
#include <type_traits>

namespace ferrule::detail {

// For data that streams through once and should not evict the rest.
template <class T>
FERRULE_INLINE T load_once(const T& element) {
#if FERRULE_DEVICE_PASS && defined(__NVCC__)
  if constexpr (std::is_arithmetic_v<T>) return __ldcs(&element);
#endif
  return element;
}

// Asks a CPU's cache for what will soon be read.
FERRULE_INLINE void fetch_ahead([[maybe_unused]] const void* address) {
#if !FERRULE_DEVICE_PASS
  __builtin_prefetch(address, 0, 2);
#endif
}

// For data that neighbouring threads read too.
template <class T>
FERRULE_INLINE T load_shared(const T& element) {
#if FERRULE_DEVICE_PASS && defined(__NVCC__)
  if constexpr (std::is_arithmetic_v<T>) return __ldg(&element);
#endif
  return element;
}

}  // namespace ferrule::detail
