#pragma once

// `copy_if` in one pass.

#include <ferrule/backend/gpu/kernels.hpp>
#include <ferrule/backend/gpu/look_back.hpp>
#include <ferrule/backend/selection.hpp>
#include <ferrule/parallel/reduction.hpp>

namespace ferrule::detail {

// The items of one thread. A block spends much of its life waiting for its prefix, so the speed
// follows the bytes that a multiprocessor holds: five blocks of 36 KB. More leave too little cache.
template <class T>
inline constexpr int select_rows = sizeof(T) <= 4    ? 36
                                   : sizeof(T) <= 8  ? 18
                                   : sizeof(T) <= 16 ? 9
                                   : sizeof(T) <= 32 ? 3
                                                     : 1;

template <class T, class Keep>
struct SelectWork {
  Keep keep;
  const T* in;
  Index size;
  T* out;
  Index room;
  Index* count;
  Selection how;
  Board board;
};

// A bit for each lane that says yes.
__device__ FERRULE_FORCE_INLINE auto vote(bool yes) {
#if defined(__HIP__) && !defined(__NVCC__)
  return static_cast<unsigned long long>(__ballot(yes));
#else
  return __ballot_sync(~0U, yes);
#endif
}

__device__ FERRULE_FORCE_INLINE int count_bits(unsigned bits) { return __popc(bits); }
__device__ FERRULE_FORCE_INLINE int count_bits(unsigned long long bits) { return __popcll(bits); }

// Packs the wavefront's kept items of a tile, and returns their number. Past the end of a tile that
// is not whole, a thread repeats the last item: with no branch, all its loads are in flight.
template <bool IsWhole, class T, class Keep, class Parameters>
__device__ FERRULE_FORCE_INLINE int pack_kept(const SelectWork<T, Keep>& work,
                                              const Parameters& parameters, Index first, int count,
                                              SharedWords<T>* packed) {
  constexpr int rows = select_rows<T>;
  const int lane = static_cast<int>(threadIdx.x % wavefront_size);
  const int in_row = (static_cast<int>(threadIdx.x) - lane) * rows + lane;
  // A third at a time, which leaves registers for more blocks.
  constexpr int batch = (rows + 2) / 3;
  static_assert(rows % batch == 0);
  int kept = 0;
  FERRULE_DO_NOT_UNROLL
  for (int start = in_row; start < in_row + rows * wavefront_size;
       start += batch * wavefront_size) {
    SharedWords<T> values[batch];
    bool keeps[batch];
    FERRULE_UNROLL
    for (int row = 0; row < batch; ++row) {
      const int k =
          IsWhole ? start + row * wavefront_size : smaller(start + row * wavefront_size, count - 1);
      const Index i = IsWhole ? first + start + Index{row} * wavefront_size : first + k;
      enter_item(k);
      values[row] = SharedWords<T>::from(work.in[i]);
      keeps[row] = parameters.call(work.keep.function, i) && k == start + row * wavefront_size;
    }
    FERRULE_UNROLL
    for (int row = 0; row < batch; ++row) {
      const auto votes = vote(keeps[row]);
      const auto below = votes & ((decltype(votes){1} << lane) - 1);
      if (keeps[row]) packed[kept + count_bits(below)] = values[row];
      kept += count_bits(votes);
    }
  }
  return kept;
}

template <class T, class Keep>
__global__ void FERRULE_RESIDENT(5) select_kernel(GpuGrid grid, SelectWork<T, Keep> work) {
  constexpr int tile_size = select_rows<T> * threads_per_block;
  __shared__ SharedWords<T> kept_in_block[tile_size];
  const Index tile = grid.begin / tile_size + blockIdx.x;
  const Index first = tile * tile_size;
  enter_block(grid.header, first);
  wait_for_previous_kernel(grid);
  const bool runs = may_run(grid.header);
  const auto parameters = work.keep.arguments.open({});
  if (!runs) return;
  const int count = static_cast<int>(smaller<Index>(tile_size, work.size - first));
  SharedWords<T>* packed =
      kept_in_block + Index{threadIdx.x / wavefront_size} * wavefront_size * select_rows<T>;
  const int kept = count == tile_size ? pack_kept<true>(work, parameters, first, count, packed)
                   : count > 0        ? pack_kept<false>(work, parameters, first, count, packed)
                                      : 0;

  // Only the first wavefront reads the count, and the last cannot write it until that has.
  const Index start =
      tile == 0 && threadIdx.x < wavefront_size && work.how.appends ? *work.count : 0;
  if (start < 0) fail_to_fit();
  const Index next =
      start + prefix_of_wavefront(work.board, tile, start + kept,
                                  threads_per_block / wavefront_size, Index{0}, Plus{});
  const int fitting = static_cast<int>(larger<Index>(smaller<Index>(kept, work.room - next), 0));
  T* out = work.out + next;
  for (int k = static_cast<int>(threadIdx.x % wavefront_size); k < fitting; k += wavefront_size)
    out[k] = packed[k].value();
  if (tile + 1 == work.board.tiles && threadIdx.x == threads_per_block - 1) {
    enter_item(count);
    end_selection(work.how, next + kept, work.room, *work.count);
  }
}

}  // namespace ferrule::detail
