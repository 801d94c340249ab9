#pragma once

// Loads with a hint for the GPU's caches. The memory must not change during the kernel.

#include <ferrule/portable/annotations.hpp>
#include <ferrule/portable/detail/bits.hpp>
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

// The same for a GPU's nearest cache.
FERRULE_INLINE void fetch_early([[maybe_unused]] const void* address) {
#if FERRULE_DEVICE_PASS && defined(__NVCC__)
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

// For data that neighbouring threads read too. From Hopper on, a kernel starts while the one before
// it still writes, and the compiler may move a read-only load above the wait for that kernel.
template <class T>
FERRULE_INLINE T load_shared(const T& element) {
#if defined(__NVCC__) && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if constexpr (std::is_same_v<T, double>) {
    double value;
    asm volatile("ld.global.f64 %0, [%1];" : "=d"(value) : "l"(&element));
    return value;
  } else if constexpr (std::is_same_v<T, float>) {
    float value;
    asm volatile("ld.global.f32 %0, [%1];" : "=f"(value) : "l"(&element));
    return value;
  }
#elif FERRULE_DEVICE_PASS && defined(__NVCC__)
  if constexpr (std::is_arithmetic_v<T>) return __ldg(&element);
#endif
  return element;
}

// The same for a struct of 16 bytes, whose fields a GPU would otherwise fetch one by one.
template <class T>
FERRULE_INLINE T load_whole(const T& element) {
  static_assert(sizeof(T) == 16 && alignof(T) == 16);
#if defined(__NVCC__) && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  longlong2 words;
  asm volatile("ld.global.v2.s64 {%0, %1}, [%2];" : "=l"(words.x), "=l"(words.y) : "l"(&element));
  return same_bits<T>(words);
#elif FERRULE_DEVICE_PASS && defined(__NVCC__)
  return same_bits<T>(__ldg(reinterpret_cast<const longlong2*>(&element)));
#else
  return element;
#endif
}

}  // namespace ferrule::detail
