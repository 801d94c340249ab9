#pragma once

#include <ferrule/backend/nvcc_closure.hpp>
#include <ferrule/backend/work.hpp>
#include <ferrule/runtime/detail/cpu_task.hpp>

// Items are independent by contract, so a loop over them vectorises with no test for aliasing.
#if !FERRULE_DEVICE_PASS && !defined(__clang__)
#define FERRULE_INDEPENDENT_ITEMS _Pragma("GCC ivdep")
#else
#define FERRULE_INDEPENDENT_ITEMS
#endif

// Inlines the user's lambda and all that it calls. g++ would not do that in a clone of the
// function.
#if defined(__clang__) || FERRULE_DEVICE_PASS
#define FERRULE_FLATTEN __attribute__((flatten))
#else
#define FERRULE_FLATTEN __attribute__((flatten, noclone))
#endif

// Begins a lambda that must be inlined, or it would be compiled for the oldest processors and with
// `sim`'s checks. nvcc passes the attribute on only from this place, where C++20 has none.
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ >= 13
#define FERRULE_INLINED_LAMBDA(...) [&] [[gnu::always_inline]] (__VA_ARGS__)
#else
#define FERRULE_INLINED_LAMBDA(...) [&](__VA_ARGS__) __attribute__((always_inline))
#endif

// Each loop is compiled for several instruction sets, so that one binary is fast on any x86-64.
#if defined(__x86_64__) && !FERRULE_DEVICE_PASS
#define FERRULE_FOR_AVX2 FERRULE_FLATTEN __attribute__((target("avx2")))
#define FERRULE_FOR_AVX512 \
  FERRULE_FLATTEN __attribute__((target("avx2,avx512f,avx512vl,avx512dq,avx512bw")))
#else
#define FERRULE_FOR_AVX2 FERRULE_FLATTEN
#endif

namespace ferrule::detail {

// What a loop calls for a kernel. No store can change a local copy, whose captures so stay in
// registers.
template <class Kernel, class Function = typename HostFunction<Kernel>::Type>
using LocalFunction =
    std::conditional_t<std::is_trivially_copy_constructible_v<Function> && sizeof(Function) <= 256,
                       const Function, const Function&>;

template <class Function>
std::span<const std::byte> captures_of(const Function& function) {
  if constexpr (KernelWrapper<Function>) {
    return captures_of(function.kernel);
  } else if constexpr (std::is_trivially_copyable_v<typename HostFunction<Function>::Type>) {
    const auto& closure = HostFunction<Function>::of(function);
    return {reinterpret_cast<const std::byte*>(&closure), sizeof closure};
  } else {
    return {};
  }
}

template <class Emit>
struct EmitChecked {
  Emit emit;
  Checker* checker;
  Index first;

  template <class Function, class... Arguments>
  FERRULE_FORCE_INLINE void operator()(Index k, const Function& function,
                                       Arguments&&... arguments) const {
    if (checker != nullptr) checker->enter_item(first + k);
    emit(k, function, arguments...);
  }
};

// Calls emit(k, function, arguments…) for item first + k, for each k below count. A `visit_run`
// keeps k current, for error reports.
template <class Function, class... Bound, class Emit>
FERRULE_FORCE_INLINE void visit_items(const Call<Function, Bound...>& call, Index first,
                                      Index count, Opening opening, const Emit& unchecked) {
  Index k = 0;
  const EmitChecked<Emit> emit{unchecked, opening.checker, first};
  const auto loop = FERRULE_INLINED_LAMBDA(auto&&... parameters) {
    if constexpr (RunVisitor<Function>) {
      call.function.visit_run(first, count, k, emit, parameters...);
    } else {
      LocalFunction<Function> function = HostFunction<Function>::of(call.function);
      FERRULE_INDEPENDENT_ITEMS
      for (; k < count; ++k) emit(k, function, first + k, parameters...);
    }
  };
  try {
    call.arguments.open(opening).call_on_host(loop);
  } catch (...) {
    rethrow_with_index(first + k);
  }
}

// Picks the compiled form of `Task::run_items`. In the vector forms the checks compile to nothing.
template <class Task>
struct Variants {
  FERRULE_FOR_AVX2 static void avx2(const Task& task, Index begin, Index end, void* value,
                                    bool is_serial) {
    task.run_items(begin, end, value, {nullptr, is_serial});
  }
#ifdef FERRULE_FOR_AVX512
  FERRULE_FOR_AVX512 static void avx512(const Task& task, Index begin, Index end, void* value,
                                        bool is_serial) {
    task.run_items(begin, end, value, {nullptr, is_serial});
  }
#endif

  template <class Function>
  static void run(const Task& task, Index begin, Index end, void* value, const RunMode& mode) {
    if (mode.variant == Variant::baseline) return task.run_items(begin, end, value, mode.opening);
#ifdef FERRULE_FOR_AVX512
    if constexpr (!is_scalar_code<Function>()) {
      if (mode.variant == Variant::avx512)
        return avx512(task, begin, end, value, mode.opening.is_serial);
    }
#endif
    avx2(task, begin, end, value, mode.opening.is_serial);
  }
};

}  // namespace ferrule::detail
