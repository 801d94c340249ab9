#pragma once

#include <ferrule/backend/gpu/join.hpp>
#include <ferrule/portable/detail/loads.hpp>

namespace ferrule::detail {

struct Prefetch;

template <class Bound>
concept FetchesEarly =
    requires(const Bound& argument, const Prefetch& fetch) { argument.fetch_early(fetch); };

// Small work is a chain of dependent loads. Fetching each argument's first bytes early takes
// scalars and short tables out of that chain.
struct Prefetch {
  template <class... Bound>
  __device__ FERRULE_FORCE_INLINE void operator()(const Bound&... arguments) const {
    (one(arguments), ...);
  }

  template <class Bound>
  __device__ FERRULE_FORCE_INLINE void one([[maybe_unused]] const Bound& argument) const {
    if constexpr (FetchesEarly<Bound>) argument.fetch_early(*this);
  }

  __device__ FERRULE_FORCE_INLINE void address(const void* data) const {
    if (data != nullptr) fetch_early(data);
  }
};

template <class Arguments>
__device__ FERRULE_FORCE_INLINE void prefetch_all(const Arguments& arguments) {
  arguments.call(Prefetch{});
}

// From Hopper on, a kernel is launched while the one before it still runs, and waits here. Only a
// small grid lets the next one in early, whose blocks would otherwise crowd onto a few
// multiprocessors.
__device__ FERRULE_FORCE_INLINE void wait_for_previous_kernel(
    [[maybe_unused]] const GpuGrid& grid) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  if (grid.is_small) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Only the data-centre cards hold eight blocks, and HIP's second bound means something else.
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)
#define FERRULE_RESIDENT(blocks) __launch_bounds__(threads_per_block, blocks)
#else
#define FERRULE_RESIDENT(blocks) __launch_bounds__(threads_per_block)
#endif

// Calls run(parameters, first, count) with the block's items, unless the launch is turned off.
template <class Call, class Run>
__device__ FERRULE_FORCE_INLINE void run_block(const GpuGrid& grid, const Call& call,
                                               const Run& run) {
  const Index first = grid.begin + Index{blockIdx.x} * grid.items_per_block;
  enter_block(grid.header, first);
  wait_for_previous_kernel(grid);
  // Opening may compute with what it loads, which must not hold up the gate's loads.
  const bool runs = may_run(grid.header);
  const auto parameters = call.arguments.open({});
  if (!runs) return;
  run(parameters, first, static_cast<int>(smaller<Index>(grid.items_per_block, grid.end - first)));
}

template <class Call>
__global__ void __launch_bounds__(threads_per_block) each_kernel(GpuGrid grid, Call call) {
  run_block(grid, call, [&](const auto& parameters, Index first, int count) {
    FERRULE_DO_NOT_UNROLL
    for (int k = static_cast<int>(threadIdx.x); k < count; k += threads_per_block) {
      enter_item(k);
      parameters.call(call.function, first + k);
    }
  });
}

// A block runs its teams one after another.
template <int Resident, class Call>
__global__ void FERRULE_RESIDENT(Resident) team_kernel(GpuGrid grid, Call call) {
  extern __shared__ uint4 team_scratch[];
  run_block(grid, call, [&](const auto& parameters, Index first, int count) {
    FERRULE_DO_NOT_UNROLL
    for (int k = 0; k < count; ++k) {
      if (k > 0) meet_or_end();
      enter_item(k);
      parameters.call(call.function, first + k, reinterpret_cast<std::byte*>(team_scratch));
    }
  });
}

__device__ FERRULE_FORCE_INLINE Cover::Subtree subtree_of_block(const GpuGrid& grid) {
  if (grid.subtrees != nullptr) return grid.cover.subtree(blockIdx.x);
  const Index first = grid.begin + Index{block_in_batch(grid)} * grid.items_per_block;
  return {first, smaller<Index>(grid.items_per_block, grid.end - first)};
}

template <int Rows, int Resident, class Term, class Value, class Combine, class Finish>
__global__ void FERRULE_RESIDENT(Resident)
    reduce_kernel(GpuGrid grid, ReduceWork<Term, Value, Combine, Finish> work) {
  __shared__ WideWords<Value> tiles[max_tiles];
  const Cover::Subtree subtree = subtree_of_block(grid);
  const Index first = subtree.first;
  const auto count = static_cast<int>(subtree.size);
  enter_block(grid.header, first);
  wait_for_previous_kernel(grid);
  const bool runs = may_run(grid.header);
  const auto parameters = work.term.arguments.open({});
  if (Rows == 1 && grid.is_small && threadIdx.x == threads_per_block - 1)
    prefetch_all(work.term.arguments);
  if (blockIdx.x + grid.batches >= gridDim.x &&
      threadIdx.x == threads_per_block - 1 - wavefront_size) {
    prefetch_all(work.finish.arguments);
  }
  if (!runs) return;

  Value value = work.identity;
  if (count > 0) {
    const auto term = [&](int k) -> Value {
      enter_item(k);
      return term_as<Value>(parameters.call(work.term.function, first + k), first + k);
    };
    value = block_tree<Rows, Value>(count, term, work.combine, tiles);
    // A block with a failed item sends nothing, so the finish never sees a wrong value.
    constexpr bool ordered = !IgnoresItemOutput<decltype(work.finish.function)>;
    if (block_scope().failed != 0 || !join_blocks<ordered>(grid, value, work.combine, tiles))
      return;
  }
  if (threadIdx.x != 0 || block_scope().failed != 0) return;
  if (grid.subtrees != nullptr) {
    static_cast<Value*>(grid.subtrees)[blockIdx.x] = value;
    return;
  }
  block_scope().first_item = grid.end;
  enter_item(0);
  work.finish.arguments.open({}).call(work.finish.function, value);
  if (grid.result != nullptr) send_tagged(value, grid.result_tag, grid.result, 1);
}

}  // namespace ferrule::detail
