#include <ferrule/backend/gpu/attachments.hpp>
#include <ferrule/backend/gpu/interop.hpp>

#include "backend/gpu/gpu_queue.hpp"
#include "runtime/context_state.hpp"

namespace ferrule {
namespace {

using detail::DeviceScope;

detail::GpuQueue& gpu_queue(Context& ctx) {
  if (!detail::runs_gpu_kernels(ctx)) {
    throw UsageError("this needs a context on a GPU, not on " + ctx.device().name());
  }
  return static_cast<detail::GpuQueue&>(*detail::state_of(ctx).queue);
}

}  // namespace

Context gpu::adopt(Stream stream) {
  const std::string kind = detail::accelerator_kind_name();
  int ordinal = Device(kind).ordinal();  // throws if there is no GPU
  FERRULE_CHECK(get_device(&ordinal));
  const Device device(kind + ":" + std::to_string(ordinal));
  return Context(
      static_cast<detail::GpuBackend&>(detail::backend_of(device)).make_queue_on(stream));
}

gpu::Stream gpu::stream(Context& ctx) { return gpu_queue(ctx).stream(detail::is_recording(ctx)); }

void gpu::set_limit(Context& ctx, Limit limit, std::size_t bytes) {
  const DeviceScope scope(gpu_queue(ctx).backend());
  FERRULE_CHECK(device_set_limit(limit, bytes));
}

std::size_t gpu::get_limit(Context& ctx, Limit limit) {
  const DeviceScope scope(gpu_queue(ctx).backend());
  std::size_t bytes = 0;
  FERRULE_CHECK(device_get_limit(&bytes, limit));
  return bytes;
}

gpu::KernelScope gpu::kernel_scope(Context& ctx) {
  detail::GpuQueue& queue = gpu_queue(ctx);
  if (detail::is_recording(ctx)) return {queue.launch_header(nullptr, true)};
  queue.recover_if_delivered();
  const KernelScope scope{queue.launch_header(nullptr, false)};
  queue.advance();
  return scope;
}

void detail::check_launch(Context& ctx, Place place) {
  check_status(gpu::get_last_error(), "the launch of a kernel", place);
  if (!launches_are_synchronous() || is_recording(ctx)) return;
  const DeviceScope scope(gpu_queue(ctx).backend());
  check_status(gpu::stream_synchronize(gpu::stream(ctx)), "the kernel", place);
  ctx.throw_if_failed();
}

void detail::select_device_of(Context& ctx) {
  const int wanted = gpu_queue(ctx).backend().ordinal();
  int current = 0;
  FERRULE_CHECK(gpu::get_device(&current));
  if (current != wanted) FERRULE_CHECK(gpu::set_device(wanted));
}

void* detail::attachment(Context& ctx, std::string_view key,
                         const std::function<std::shared_ptr<void>()>& make) {
  auto& attachments = detail::state_of(ctx).attachments;
  auto found = attachments.find(key);
  if (found == attachments.end()) {
    const DeviceScope scope(gpu_queue(ctx).backend());
    found = attachments.emplace(key, make()).first;
  }
  return found->second.get();
}

void* detail::allocate_from_pool(Context& ctx, std::size_t bytes) {
  require_not_recording("allocate");
  return gpu_queue(ctx).allocate(larger<std::size_t>(bytes, 1));
}

void detail::release_to_pool(Context& ctx, void* data, std::size_t bytes) noexcept {
  detail::state_of(ctx).queue->release(data, bytes);
}

}  // namespace ferrule
