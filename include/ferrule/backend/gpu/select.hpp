#pragma once

// `copy_if` in one pass.

#include <ferrule/backend/gpu/kernels.hpp>
#include <ferrule/backend/gpu/look_back.hpp>
#include <ferrule/backend/selection.hpp>

namespace ferrule::detail {

// The items of one thread.
template <class T>
inline constexpr int select_rows = sizeof(T) <= 8    ? 16
                                   : sizeof(T) <= 16 ? 4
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

struct AddCounts {
  __device__ FERRULE_FORCE_INLINE Index operator()(Index left, Index right) const {
    return left + right;
  }
};

// A bit for each lane that says yes.
__device__ FERRULE_FORCE_INLINE auto vote(bool yes) {
#if defined(__HIP__) && !defined(__NVCC__)
  return static_cast<unsigned long long>(__ballot(yes));
#else
  return __ballot_sync(~0U, yes);
#endif
}

template <class T, class Keep>
__global__ void __launch_bounds__(threads_per_block)
    select_kernel(GpuGrid grid, SelectWork<T, Keep> work) {
  constexpr int rows = select_rows<T>;
  constexpr int tile_size = rows * threads_per_block;
  const Index tile = grid.begin / tile_size + blockIdx.x;
  const Index first = tile * tile_size;
  enter_block(grid.header, first);
  wait_for_previous_kernel(grid);
  const bool runs = may_run(grid.header);
  const auto parameters = work.keep.arguments.open({});
  if (!runs) return;
  const int count = static_cast<int>(smaller<Index>(tile_size, work.size - first));
  const int lane = static_cast<int>(threadIdx.x % lanes);
  const int in_row = (static_cast<int>(threadIdx.x) - lane) * rows + lane;

  // Past the end, a thread repeats the last item. With no branch, all its loads are in flight.
  Words<T> values[rows];
  unsigned kept = 0;
  FERRULE_UNROLL
  for (int row = 0; row < rows && count > 0; ++row) {
    const int k = smaller(in_row + row * lanes, count - 1);
    enter_item(k);
    values[row] = Words<T>::from(work.in[first + k]);
    const bool keeps = static_cast<bool>(parameters.call(work.keep.function, first + k));
    kept |= unsigned{keeps && k == in_row + row * lanes} << row;
  }
  int own = __popc(kept);
  FERRULE_UNROLL
  for (int d = 1; d < lanes; d *= 2) own += swap_lanes(own, d);

  // Only the first wavefront reads the count, and the last cannot write it until that has.
  const Index start = tile == 0 && threadIdx.x < lanes && work.how.appends ? *work.count : 0;
  if (start < 0) fail_to_fit();
  Index next = start + prefix_of_wavefront(work.board, tile, start + own, threads_per_block / lanes,
                                           Index{0}, AddCounts{});
  FERRULE_UNROLL
  for (int row = 0; row < rows; ++row) {
    const bool keeps = (kept >> row & 1) != 0;
    const auto votes = vote(keeps);
    const Index place = next + __popcll(votes & ((decltype(votes){1} << lane) - 1));
    if (keeps && place < work.room) work.out[place] = values[row].value();
    next += __popcll(votes);
  }
  if (tile + 1 == work.board.tiles && threadIdx.x == threads_per_block - 1) {
    enter_item(count);
    end_selection(work.how, next, work.room, *work.count);
  }
}

}  // namespace ferrule::detail
