#pragma once

// Hands a launch's work to the back end of its context.

#include <ferrule/backend/cpu/tasks.hpp>
#include <ferrule/runtime/detail/launch.hpp>

#if FERRULE_GPU_COMPILER
#include <ferrule/backend/gpu/kernels.hpp>
#elif FERRULE_OMP_COMPILER
#include <ferrule/backend/omp/tasks.hpp>
#endif

namespace ferrule::detail {
inline namespace FERRULE_COMPILER_NAMESPACE {

// For a context that runs no GPU kernels.
template <class Call>
void submit_each_task(Launch& launch, Index size, Call call) {
#if FERRULE_OMP_COMPILER
  OffloadedEach<Call> task(size, std::move(call));
#else
  EachTask<Call> task(size, std::move(call));
#endif
  launch.submit(task);
}

template <class Call>
void submit_each([[maybe_unused]] Context& ctx, Launch& launch, Index size, Call call) {
#if FERRULE_GPU_COMPILER
  if (runs_gpu_kernels(ctx)) {
    using Function = decltype(call.function);
    GpuTask task{nullptr, &call, size, 1, 0};
    if constexpr (TeamRunner<Function>) {
      constexpr int resident = resident_blocks<decltype(Function::kernel)>;
      task.kernel = reinterpret_cast<const void*>(&team_kernel<resident, Call>);
    } else {
      task.kernel = reinterpret_cast<const void*>(&each_kernel<Call>);
    }
    return launch.submit(task);
  }
#endif
  submit_each_task(launch, size, std::move(call));
}

template <class Term, class Value, class Combine, class Finish>
void submit_reduce([[maybe_unused]] Context& ctx, Launch& launch, Index size,
                   ReduceWork<Term, Value, Combine, Finish> work) {
  using Function = decltype(work.term.function);
  [[maybe_unused]] constexpr int rows = sizeof(Value) > 128 ? 1 : items_per_thread<Function>;
  [[maybe_unused]] constexpr int resident = resident_blocks<Function>;
#if FERRULE_GPU_COMPILER
  if (runs_gpu_kernels(ctx)) {
    const auto kernel = &reduce_kernel<rows, resident, Term, Value, Combine, Finish>;
    launch.submit(GpuTask{reinterpret_cast<const void*>(kernel), &work, size, rows, sizeof(Value),
                          launch.batches(), &work.identity});
    return;
  }
#endif
#if FERRULE_OMP_COMPILER
  OffloadedReduce<Term, Value, Combine, Finish> task(size, std::move(work));
#else
  ReduceTask<Term, Value, Combine, Finish> task(size, std::move(work));
#endif
  launch.submit(task);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule::detail
