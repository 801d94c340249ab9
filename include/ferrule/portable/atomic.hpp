#pragma once

// Atomic operations among all the items of a kernel. Each returns
// the old value. Integers have 32 or 64 bits. They are relaxed: they do not order other accesses.

#include <ferrule/portable/annotations.hpp>
#include <type_traits>

#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
#define FERRULE_ATOMIC(gpu_call, cpu_call) static_cast<T>(gpu_call)
#else
#define FERRULE_ATOMIC(gpu_call, cpu_call) cpu_call
#endif

namespace ferrule {

namespace detail {

template <class T>
concept AtomicInteger = std::is_integral_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

// The type in which the vendors declare their atomics.
template <class T>
using AtomicWord = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class T>
FERRULE_INLINE AtomicWord<T>* word_at(T& target) {
  return reinterpret_cast<AtomicWord<T>*>(&target);
}

}  // namespace detail

/// Reads the value afresh.
template <detail::AtomicInteger T>
FERRULE_INLINE T atomic_load(const T& source) {
  return FERRULE_ATOMIC(*static_cast<const volatile T*>(&source),
                        __atomic_load_n(&source, __ATOMIC_RELAXED));
}

/// target += value
template <detail::AtomicInteger T>
FERRULE_INLINE T atomic_add(T& target, std::type_identity_t<T> value) {
  return FERRULE_ATOMIC(atomicAdd(detail::word_at(target), detail::AtomicWord<T>(value)),
                        __atomic_fetch_add(&target, value, __ATOMIC_RELAXED));
}

/// target &= value
template <detail::AtomicInteger T>
FERRULE_INLINE T atomic_and(T& target, std::type_identity_t<T> value) {
  return FERRULE_ATOMIC(atomicAnd(detail::word_at(target), detail::AtomicWord<T>(value)),
                        __atomic_fetch_and(&target, value, __ATOMIC_RELAXED));
}

/// Sets the value's bits in the target.
template <detail::AtomicInteger T>
FERRULE_INLINE T atomic_or(T& target, std::type_identity_t<T> value) {
  return FERRULE_ATOMIC(atomicOr(detail::word_at(target), detail::AtomicWord<T>(value)),
                        __atomic_fetch_or(&target, value, __ATOMIC_RELAXED));
}

/// target = value
template <detail::AtomicInteger T>
FERRULE_INLINE T atomic_exchange(T& target, std::type_identity_t<T> value) {
  return FERRULE_ATOMIC(atomicExch(detail::word_at(target), detail::AtomicWord<T>(value)),
                        __atomic_exchange_n(&target, value, __ATOMIC_RELAXED));
}

/// Stores `desired` if the target equals `expected`.
template <detail::AtomicInteger T>
FERRULE_INLINE T atomic_compare_exchange(T& target, std::type_identity_t<T> expected,
                                         std::type_identity_t<T> desired) {
  return FERRULE_ATOMIC(atomicCAS(detail::word_at(target), detail::AtomicWord<T>(expected),
                                  detail::AtomicWord<T>(desired)),
                        (__atomic_compare_exchange_n(&target, &expected, desired, false,
                                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED),
                         expected));
}

namespace detail {

// Most calls change nothing, and then cost only a load.
template <bool Raise, class T>
FERRULE_INLINE T atomic_extreme(T& target, T value) {
  T seen = atomic_load(target);
  while (Raise ? seen < value : value < seen) {
    const T before = atomic_compare_exchange(target, seen, value);
    if (before == seen) break;
    seen = before;
  }
  return seen;
}

}  // namespace detail

/// Lowers the target to the value.
template <detail::AtomicInteger T>
FERRULE_INLINE T atomic_min(T& target, std::type_identity_t<T> value) {
  return detail::atomic_extreme<false>(target, value);
}

/// Raises the target to the value.
template <detail::AtomicInteger T>
FERRULE_INLINE T atomic_max(T& target, std::type_identity_t<T> value) {
  return detail::atomic_extreme<true>(target, value);
}

/// target += value, for a `float` or a `double`. Additions round in the order of their arrival, so
/// the bits of the sum vary from run to run. An `Accumulator` or a `Tally` repeats.
template <class T>
  requires std::is_same_v<T, float> || std::is_same_v<T, double>
FERRULE_INLINE T unordered_atomic_add(T& target, std::type_identity_t<T> value) {
#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
  return atomicAdd(&target, value);
#else
  T seen;
  __atomic_load(&target, &seen, __ATOMIC_RELAXED);
  for (;;) {
    T sum = seen + value;
    if (__atomic_compare_exchange(&target, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return seen;
  }
#endif
}

}  // namespace ferrule

#undef FERRULE_ATOMIC
