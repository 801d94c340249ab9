#pragma once

#include <ferrule/backend/gpu/check.hpp>
#include <ferrule/portable/throw.hpp>
#include <ferrule/runtime/context.hpp>

/// Checks the hand-written launch just before it. Under `FERRULE_SYNCHRONOUS=1` it also waits.
#define FERRULE_CHECK_LAUNCH(ctx) ::ferrule::detail::check_launch(ctx, ::ferrule::Place::here())

namespace ferrule {

namespace detail {
void check_launch(Context& ctx, Place place);
}

// Each function here throws `UsageError` for a context that is not on a GPU.
namespace gpu {

/// A context on your stream, which may be `default_stream` and must outlive the context. The stream
/// belongs to the runtime's current device.
Context adopt(Stream stream);

/// The context's stream. While a graph records, it is the capturing one.
Stream stream(Context& ctx);

/// Sets one of the device's limits: `limit_stack_bytes` for each thread, `limit_heap_bytes` or
/// `limit_printf_bytes`. Set the last two before any kernel uses them.
void set_limit(Context& ctx, Limit limit, std::size_t bytes);
std::size_t get_limit(Context& ctx, Limit limit);

/// Ties a hand-written kernel to its context, so that `FERRULE_THROW` works in it.
struct KernelScope {
  detail::LaunchHeader header;
};

/// Make one for each launch, and pass it to the kernel.
KernelScope kernel_scope(Context& ctx);

#if FERRULE_GPU_COMPILER
/// Every thread calls this first, and returns if it is false, which means that an earlier kernel
/// has failed. A failure's index is the thread's `thread_index()`.
[[nodiscard]] __device__ FERRULE_FORCE_INLINE bool enter_kernel(const KernelScope& scope) {
  detail::enter_block(scope.header, detail::items_are_threads);
  return detail::may_run(scope.header);
}
#endif

}  // namespace gpu
}  // namespace ferrule
