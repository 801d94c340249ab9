#pragma once

#include <ferrule/backend/work.hpp>
#include <ferrule/runtime/detail/cpu_task.hpp>

// Items are independent by contract, so a loop over them vectorises with no test for aliasing.
#if !FERRULE_DEVICE_PASS && !defined(__clang__)
#define FERRULE_INDEPENDENT_ITEMS _Pragma("GCC ivdep")
#else
#define FERRULE_INDEPENDENT_ITEMS
#endif

// Each loop is compiled for several instruction sets, so that one binary is fast on any x86-64.
#if defined(__x86_64__) && !FERRULE_DEVICE_PASS
#define FERRULE_FOR_AVX2 __attribute__((target("avx2")))
#define FERRULE_FOR_AVX512 __attribute__((target("avx2,avx512f,avx512vl,avx512dq,avx512bw")))
#else
#define FERRULE_FOR_AVX2
#endif

namespace ferrule::detail {

// Calls emit(k, function, arguments…) for item first + k, for each k below count. A `visit_run`
// keeps k current, for error reports.
template <class Function, class... Bound, class Emit>
FERRULE_FORCE_INLINE void visit_items(const Call<Function, Bound...>& call, Index first,
                                      Index count, bool checked, const Emit& emit) {
  Index k = 0;
  const auto loop = [&](auto&&... parameters) __attribute__((always_inline)) {
    if constexpr (RunVisitor<Function>) {
      call.function.visit_run(first, count, k, emit, parameters...);
    } else {
      FERRULE_INDEPENDENT_ITEMS
      for (; k < count; ++k) emit(k, call.function, first + k, parameters...);
    }
  };
  try {
    call.arguments.open(checked).call_on_host(loop);
  } catch (...) {
    rethrow_with_index(first + k);
  }
}

// Picks the compiled form of `Task::run_items`.
template <class Task>
struct Variants {
  FERRULE_FOR_AVX2 static void avx2(const Task& task, Index begin, Index end, void* value) {
    task.run_items(begin, end, value, false);
  }
#ifdef FERRULE_FOR_AVX512
  FERRULE_FOR_AVX512 static void avx512(const Task& task, Index begin, Index end, void* value) {
    task.run_items(begin, end, value, false);
  }
#endif

  template <class Function>
  static void run(const Task& task, Index begin, Index end, void* value, Variant variant) {
    if constexpr (!ScalarCode<Function>) {
#ifdef FERRULE_FOR_AVX512
      if (variant == Variant::avx512) return avx512(task, begin, end, value);
#endif
      if (variant == Variant::avx2) return avx2(task, begin, end, value);
    }
    task.run_items(begin, end, value, variant == Variant::checked);
  }
};

}  // namespace ferrule::detail
