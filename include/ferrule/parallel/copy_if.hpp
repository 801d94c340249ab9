#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/detail/block_select.hpp>
#include <ferrule/parallel/scalar.hpp>

#if FERRULE_GPU_COMPILER
#include <ferrule/backend/gpu/select.hpp>
#endif

namespace ferrule {

namespace detail {
inline namespace FERRULE_COMPILER_NAMESPACE {

template <class T>
struct Select {
  Context& ctx;
  const Array<T>& in;
  Access<T> out;
  Scalar<Index>& count;
  Selection how;

  template <class Kernel, class... Arguments>
  void operator()(const Kernel& keep, const Arguments&... arguments) const {
    require_valid_launch<Kernel, Arguments...>();
    static_assert(rank_of<Kernel, Span<const T>, typename Bound<Arguments>::Parameter...>() == 1,
                  "the kernel of copy_if takes an Index, a Span<const T> for the input, and then a "
                  "span for each further array");
    // Otherwise a block's shared memory could not hold an element for each thread.
    constexpr bool takes_one_pass = sizeof(T) <= 128;
#if FERRULE_GPU_COMPILER
    if constexpr (takes_one_pass) {
      if (runs_gpu_kernels(ctx)) {
        constexpr int tile_size = select_rows<T> * threads_per_block;
        const Index items = larger<Index>(in.size(), 1);
        const Index tiles = divide_up(items, tile_size);
        const auto board = cleared_words(ctx, tiles > 1 ? Board::words_for<Index>(tiles) : 0);
        Launch launch(ctx, {"copy_if", Place::here()});
        using Keep = Call<Kernel, BoundSpan<const T>, Bound<Arguments>...>;
        SelectWork<T, Keep> work{{keep, {{read(in).bind(launch)}, {arguments.bind(launch)}...}},
                                 read(in).bind(launch).data,
                                 in.size(),
                                 out.bind(launch).data,
                                 out.size(),
                                 (how.appends ? update(count) : write(count)).bind(launch).data,
                                 how,
                                 {board.bind(launch).data, tiles}};
        GpuTask task{reinterpret_cast<const void*>(&select_kernel<T, Keep>), &work, items, 1, 0};
        task.items_per_block = tile_size;
        return launch.submit(task);
      }
    }
#endif
    select_in_blocks<!takes_one_pass>(ctx, in, out, count, how, keep, arguments...);
  }
};

// Leaves the kept elements after the first `before` of `out`, and returns their number.
template <class T, class... List>
Index select_and_resize(Context& ctx, const Array<T>& in, Array<T>& out, Index before,
                        const List&... list) {
  require_distinct("copy_if", {storage_of(in), storage_of(out)});
  Scalar<Index> count;
  for (;;) {
    set_size(ctx, out, before);
    const Index end = smaller(out.capacity(), before + in.size());
    Index kept = 0;
    try {
      set_size(ctx, out, end);
      split_list(Select<T>{ctx, in, write(out, {before, end}), count, {false, false}}, list...);
      kept = count.to_host();
    } catch (...) {
      set_size(ctx, out, before);
      throw;
    }
    const bool fits = before + kept <= end;
    set_size(ctx, out, fits ? before + kept : before);
    if (fits) return kept;
    out.reserve(ctx, larger(before + kept, out.capacity() * 3 / 2));
  }
}

template <class T, class... List>
void select_and_count(Context& ctx, const Array<T>& in, Array<T>& out, Scalar<Index>& count,
                      bool appends, const List&... list) {
  require_distinct("copy_if", {storage_of(in), storage_of(out)});
  split_list(Select<T>{ctx, in, update(out), count, {appends, true}}, list...);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace detail

inline namespace FERRULE_COMPILER_NAMESPACE {

/// `copy_if(ctx, in, out, arrays…, keep)` makes `out` the elements of `in` for which `keep(i, in,
/// spans…)` is true, in their order. It waits, and returns their number. `keep` only reads, and may
/// be called again for an item. If `out` lacks the capacity, it grows and the work is repeated.
template <class T, class... List>
Index copy_if(Context& ctx, const Array<T>& in, Array<T>& out, const List&... list) {
  return detail::select_and_resize(ctx, in, out, 0, list...);
}

/// The same, but the elements follow those that `out` has.
template <class T, class... List>
Index append_if(Context& ctx, const Array<T>& in, Array<T>& out, const List&... list) {
  return detail::select_and_resize(ctx, in, out, out.size(), list...);
}

/// With a scalar before the arrays, `out` keeps its size, and the scalar gets the number of its
/// elements in use. Nothing waits, so a graph can record it. If they do not fit, the kernel fails.
template <class T, class... List>
void copy_if(Context& ctx, const Array<T>& in, Array<T>& out, Scalar<Index>& count,
             const List&... list) {
  detail::select_and_count(ctx, in, out, count, false, list...);
}

/// The same, but the elements follow the first `count` of `out`.
template <class T, class... List>
void append_if(Context& ctx, const Array<T>& in, Array<T>& out, Scalar<Index>& count,
               const List&... list) {
  detail::select_and_count(ctx, in, out, count, true, list...);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
