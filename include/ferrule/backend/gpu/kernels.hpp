#pragma once

#include <ferrule/backend/gpu/tree.hpp>

namespace ferrule::detail {

template <class Bound>
concept HasMembers = requires(const Bound& argument) { argument.members; };
template <class Bound>
concept HasData = requires(const Bound& argument) { argument.data; };

// Small work is a chain of dependent loads. Fetching each argument's first bytes early takes
// scalars and short tables out of that chain.
struct Prefetch {
  template <class... Bound>
  __device__ FERRULE_FORCE_INLINE void operator()(const Bound&... arguments) const {
    (one(arguments), ...);
  }

  template <class Bound>
  __device__ FERRULE_FORCE_INLINE void one([[maybe_unused]] const Bound& argument) const {
    if constexpr (HasMembers<Bound>) {
      argument.members.call(*this);
    } else if constexpr (HasData<Bound>) {
#if FERRULE_DEVICE_PASS && defined(__NVCC__)
      if (argument.data != nullptr) asm volatile("prefetch.global.L1 [%0];" ::"l"(argument.data));
#endif
    }
  }
};

template <class Arguments>
__device__ FERRULE_FORCE_INLINE void prefetch_all(const Arguments& arguments) {
  arguments.call(Prefetch{});
}

// From Hopper on, a kernel is launched while the one before it still runs, and waits here.
__device__ FERRULE_FORCE_INLINE void wait_for_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Only the data-centre cards hold eight blocks, and HIP's second bound means something else.
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)
#define FERRULE_RESIDENT(blocks) __launch_bounds__(threads_per_block, blocks)
#else
#define FERRULE_RESIDENT(blocks) __launch_bounds__(threads_per_block)
#endif

template <class Call>
__global__ void __launch_bounds__(threads_per_block) each_kernel(GpuGrid grid, Call call) {
  wait_for_previous_kernel();
  const int block_size = grid.rounds * threads_per_block;
  const Index first = grid.begin + Index{blockIdx.x} * block_size;
  const auto parameters = call.arguments.open(false);
  if (!enter_block(grid.header, first)) return;
  const int count = static_cast<int>(smaller<Index>(block_size, grid.end - first));
#pragma unroll 1
  for (int k = static_cast<int>(threadIdx.x); k < count; k += threads_per_block) {
    enter_item(k);
    parameters.call(call.function, first + k);
  }
}

// Joins the blocks' values. In each group of blocks, the last to arrive carries the group's value
// up a level. It returns true in the one block that ends with the total, which thread 0 holds.
template <class Value, class Combine, class Arguments>
__device__ FERRULE_FORCE_INLINE bool join_blocks(const GpuGrid& grid, Value& value,
                                                 const Arguments& finish_arguments,
                                                 const Combine& combine, WideWords<Value>* tiles) {
  constexpr int rows = sizeof(Value) <= 8 ? 4 : sizeof(Value) <= 32 ? 2 : 1;
  static_assert(blocks_per_group <= max_tiles * lanes);
  __shared__ bool arrived_last;
  auto* partials = static_cast<WideWords<Value>*>(grid.partials);
  unsigned* arrivals = grid.arrivals;
  for (unsigned count = gridDim.x, member = blockIdx.x; count > 1;) {
    const unsigned group = member / blocks_per_group;
    const unsigned members = smaller<unsigned>(blocks_per_group, count - group * blocks_per_group);
    if (threadIdx.x == 0) {
      partials[member] = WideWords<Value>::from(value);
      __threadfence();
      arrived_last = atomicInc(&arrivals[group], members - 1) == members - 1;
      if (arrived_last) prefetch_all(finish_arguments);
    }
    __syncthreads();
    if (!arrived_last) return false;
    const auto partial = [&](int k) {
      // A volatile load passes this multiprocessor's cache, and so needs no second fence.
      const volatile auto* fresh = partials[group * blocks_per_group + k].word;
      WideWords<Value> words;
      FERRULE_UNROLL
      for (int w = 0; w < words.count; ++w) words.word[w] = fresh[w];
      return words.value();
    };
    value = block_tree<rows, Value>(static_cast<int>(members), partial, combine, tiles);
    partials += count;
    count = (count + blocks_per_group - 1) / blocks_per_group;
    arrivals += count;
    member = group;
  }
  return true;
}

// Each word carries a tag, so the host can tell that it has arrived without a fence.
template <class Value>
__device__ FERRULE_FORCE_INLINE void send_to_host(const GpuGrid& grid, const Value& value) {
  const auto words = Words<Value>::from(value);
  volatile unsigned long long* result = grid.result;
  FERRULE_UNROLL
  for (int w = 0; w < words.count; ++w) {
    result[w] = static_cast<unsigned long long>(grid.result_tag) << 32 | words.word[w];
  }
}

template <int Rows, int Resident, class Term, class Value, class Combine, class Finish>
__global__ void FERRULE_RESIDENT(Resident)
    reduce_kernel(GpuGrid grid, ReduceWork<Term, Value, Combine, Finish> work) {
  wait_for_previous_kernel();
  __shared__ WideWords<Value> tiles[max_tiles];
  const int block_size = grid.rounds * Rows * threads_per_block;
  const Index first = Index{blockIdx.x} * block_size;
  if (threadIdx.x == 0) prefetch_all(work.term.arguments);
  const auto parameters = work.term.arguments.open(false);
  if (!enter_block(grid.header, first)) return;
  Value value = work.identity;
  if (grid.end > 0) {
    const auto term = [&](int k) -> Value {
      enter_item(k);
      return term_as<Value>(parameters.call(work.term.function, first + k), first + k);
    };
    const int count = static_cast<int>(smaller<Index>(block_size, grid.end - first));
    value = block_tree<Rows, Value>(count, term, work.combine, tiles);
    // A block with a failed item never arrives, so the finish never sees a wrong value.
    if (block_scope().failed != 0 ||
        !join_blocks(grid, value, work.finish.arguments, work.combine, tiles))
      return;
  }
  if (threadIdx.x != 0 || block_scope().failed != 0) return;
  block_scope().first_item = grid.end;
  enter_item(0);
  work.finish.arguments.open(false).call(work.finish.function, value);
  if (grid.result != nullptr) send_to_host(grid, value);
}

}  // namespace ferrule::detail
