#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/detail/block_scan.hpp>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduction.hpp>
#include <ferrule/parallel/scalar.hpp>

#if FERRULE_GPU_COMPILER
#include <ferrule/backend/gpu/scan.hpp>
#endif

namespace ferrule {

namespace detail {
inline namespace FERRULE_COMPILER_NAMESPACE {

template <class T, class Combine>
void scan(Context& ctx, const Reduction<T, Combine>& reduction, const Array<T>& in, Array<T>& out,
          Scalar<T>* total, bool is_exclusive) {
  require_fit_for_device<Combine>();
  require_size("scan", in.size(), out.size());
  const Access<T> to_total = total != nullptr ? write(array_of(*total)) : no_output<T>();
  constexpr bool takes_one_pass = sizeof(T) <= max_value_bytes;
#if FERRULE_GPU_COMPILER
  if constexpr (takes_one_pass) {
    if (runs_gpu_kernels(ctx)) {
      constexpr int tile_size = scan_rows<T> * threads_per_block;
      const Index tiles = in.size() / tile_size + 1;
      const auto board = cleared_words(ctx, tiles > 1 ? Board::words_for<T>(tiles) : 0);
      Launch launch(ctx, {"scan", Place::here(), 0, 2 * in.size() * Index{sizeof(T)}});
      ScanWork<T, Combine> work{read(in).bind(launch).data,
                                write(out).bind(launch).data,
                                to_total.bind(launch).data,
                                in.size(),
                                {board.bind(launch).data, tiles},
                                is_exclusive,
                                reduction.identity,
                                reduction.combine};
      GpuTask task{reinterpret_cast<const void*>(&scan_kernel<T, Combine>), &work, in.size() + 1, 1,
                   0};
      task.items_per_block = tile_size;
      return launch.submit(task);
    }
  }
#endif
  scan_in_blocks<!takes_one_pass>(ctx, reduction, read(in), write(out), to_total, is_exclusive);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace detail

inline namespace FERRULE_COMPILER_NAMESPACE {

/// Sets out[i] to in[0] ⊕ … ⊕ in[i], in a fixed order. `in` and `out` may be one array. The second
/// form also leaves the last such value in `total`, or the identity if there is none.
template <class T, class Combine>
void scan(Context& ctx, const Reduction<T, Combine>& reduction, const Array<T>& in, Array<T>& out) {
  detail::scan<T>(ctx, reduction, in, out, nullptr, false);
}
template <class T, class Combine>
void scan(Context& ctx, const Reduction<T, Combine>& reduction, const Array<T>& in, Array<T>& out,
          Scalar<T>& total) {
  detail::scan(ctx, reduction, in, out, &total, false);
}

/// Like `scan`, but out[i] leaves in[i] out, and out[0] is the identity. The total is the same.
template <class T, class Combine>
void exclusive_scan(Context& ctx, const Reduction<T, Combine>& reduction, const Array<T>& in,
                    Array<T>& out) {
  detail::scan<T>(ctx, reduction, in, out, nullptr, true);
}
template <class T, class Combine>
void exclusive_scan(Context& ctx, const Reduction<T, Combine>& reduction, const Array<T>& in,
                    Array<T>& out, Scalar<T>& total) {
  detail::scan(ctx, reduction, in, out, &total, true);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
