#pragma once

// A scan in one pass. Its positions are the n + 1 prefixes, from that of no items to the total.

#include <ferrule/backend/gpu/kernels.hpp>
#include <ferrule/backend/gpu/look_back.hpp>
#include <ferrule/backend/scan_order.hpp>

namespace ferrule::detail {

// The items of one thread.
template <class T>
inline constexpr int scan_rows = sizeof(T) <= 4    ? 32
                                 : sizeof(T) <= 8  ? 16
                                 : sizeof(T) <= 16 ? 8
                                 : sizeof(T) <= 32 ? 2
                                                   : 1;

template <class T, class Combine>
struct ScanWork {
  const T* in;
  T* out;
  T* total;  // or null
  Index size;
  Board board;
  bool is_exclusive;
  T identity;
  Combine combine;
};

// Loads and stores go by rows of neighbouring lanes, while a thread scans consecutive items. This
// turns the one arrangement into the other, with a gap that keeps lanes in different banks.
template <class T, int Rows>
class Transposer {
 public:
  template <bool ToConsecutive>
  __device__ static FERRULE_FORCE_INLINE void turn([[maybe_unused]] T (&v)[Rows]) {
    if constexpr (Rows > 1) {
      Stored* items = memory() + threadIdx.x / wavefront_size * wavefront_size * (Rows + 1);
      FERRULE_UNROLL
      for (int row = 0; row < Rows; ++row) items[place(row, !ToConsecutive)] = Stored::from(v[row]);
      __syncthreads();
      FERRULE_UNROLL
      for (int row = 0; row < Rows; ++row) v[row] = items[place(row, ToConsecutive)].value();
    }
  }

 private:
  using Stored = SharedWords<T>;

  __device__ static FERRULE_FORCE_INLINE Stored* memory() {
    __shared__ Stored items[threads_per_block * (Rows + 1)];
    return items;
  }

  __device__ static FERRULE_FORCE_INLINE unsigned place(unsigned row, bool is_consecutive) {
    const unsigned lane = threadIdx.x % wavefront_size;
    if (is_consecutive) return lane * (Rows + 1) + row;
    return row * (wavefront_size + wavefront_size / Rows) + lane + lane / Rows;
  }
};

// From the trees of `sweep_up` and the wavefront's prefix, makes that of each lane up to `whole`.
template <class T, class Combine>
__device__ FERRULE_FORCE_INLINE T sweep_down(const T& tree, T prefix, int whole, bool is_first,
                                             const Combine& combine) {
  const int lane = static_cast<int>(threadIdx.x % wavefront_size);
  FERRULE_UNROLL
  for (int d = wavefront_size / 2; d > 0; d /= 2) {
    const T left = from_lane(tree, (lane & -d) - 1);
    if ((lane & d) != 0 && lane <= whole)
      prefix = is_first && lane < 2 * d ? left : combine(prefix, left);
  }
  return prefix;
}

// `count` is the number of the tile's items, or with `IsWhole`, all that it can hold.
template <bool IsWhole, class T, class Combine>
__device__ FERRULE_FORCE_INLINE void scan_tile(const ScanWork<T, Combine>& work, Index tile,
                                               int count) {
  constexpr int rows = scan_rows<T>;
  constexpr int tile_size = rows * threads_per_block;
  if (IsWhole) count = tile_size;
  const int thread = static_cast<int>(threadIdx.x);
  const int first_thread = thread & -wavefront_size;
  const int in_row = first_thread * rows + thread % wavefront_size;
  const T* in = work.in + tile * tile_size + in_row;
  T v[rows];
  FERRULE_UNROLL
  for (int row = 0; row < rows; ++row)
    v[row] =
        IsWhole || in_row + row * wavefront_size < count ? in[Index{row} * wavefront_size] : T{};
  Transposer<T, rows>::template turn<true>(v);

  const int own_count = IsWhole ? rows : count - thread * rows;
  const int whole_lanes = IsWhole ? wavefront_size : count / rows - first_thread;
  make_block_trees(v, own_count, work.combine);
  const T tree = sweep_up(v[rows - 1], whole_lanes, work.combine);
  T before = prefix_of_wavefront(work.board, tile, tree, count / (rows * wavefront_size),
                                 work.identity, work.combine);
  before = sweep_down(tree, before, whole_lanes, tile == 0 && first_thread == 0, work.combine);
  make_prefixes(v, own_count, before, tile == 0 && thread == 0, work.combine);
  FERRULE_UNROLL
  for (int row = rows - 1; row > 0; --row) v[row] = v[row - 1];
  v[0] = before;

  Transposer<T, rows>::template turn<false>(v);
  // In place, an inclusive scan writes the last item of the tile before, which that has read.
  const Index first = tile * tile_size + in_row;
  T* out = work.out + first - (work.is_exclusive ? 0 : 1);
  FERRULE_UNROLL
  for (int row = 0; row < rows; ++row) {
    const int position = in_row + row * wavefront_size;
    if (row == 0 && first == 0 && !work.is_exclusive) {
      // There is no item before the first.
    } else if (IsWhole || position < count + (work.is_exclusive ? 0 : 1)) {
      out[Index{row} * wavefront_size] = v[row];
    }
    if (!IsWhole && position == count && work.total != nullptr) *work.total = v[row];
  }
}

template <class T, class Combine>
__global__ void __launch_bounds__(threads_per_block)
    scan_kernel(GpuGrid grid, ScanWork<T, Combine> work) {
  constexpr int tile_size = scan_rows<T> * threads_per_block;
  const Index tile = grid.begin / tile_size + blockIdx.x;
  enter_block(grid.header, tile * tile_size);
  enter_item(0);
  wait_for_previous_kernel(grid);
  if (!may_run(grid.header)) return;
  if (tile + 1 < work.board.tiles) {
    scan_tile<true>(work, tile, tile_size);
  } else {
    scan_tile<false>(work, tile, static_cast<int>(work.size - tile * tile_size));
  }
}

}  // namespace ferrule::detail
