#include <cstdlib>
#include <ferrule/parallel/arena.hpp>

#include "runtime/context_state.hpp"
#include "runtime/format_text.hpp"
#include "runtime/profiler.hpp"
#include "runtime/storage.hpp"

namespace ferrule {
namespace {

Index checked_capacity(Index capacity) {
  if (capacity <= 0)
    throw UsageError(detail::format_text("an arena cannot have {} bytes", capacity));
  return capacity;
}

[[noreturn]] void refuse_device() {
  throw UsageError("an arena works only on the device that it was made for");
}

}  // namespace

Arena::Arena(Context& ctx, Index capacity)
    : image_(checked_capacity(capacity)),
      staging_(static_cast<std::byte*>(detail::allocate_on_host(capacity)), std::free),
      device_base_(static_cast<std::byte*>(
          detail::storage_of(image_)->address(*detail::state_of(ctx).queue))) {}

void* Arena::allocate_bytes(Index count, Index size, Index alignment) {
  if (count < 0) throw UsageError(detail::format_text("cannot make {} objects", count));
  const Index start = detail::divide_up(used_, alignment) * alignment;
  if (start > capacity() || count > (capacity() - start) / size) {
    throw OutOfMemory(detail::format_text(
        "the arena overflows: {} objects of {} bytes do not fit, with {} of its {} bytes used",
        count, size, used_, capacity()));
  }
  used_ = start + count * size;
  return staging_.get() + start;
}

void* Arena::translate(const void* pointer, const std::byte* from, std::byte* to) const {
  if (pointer == nullptr) return nullptr;
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(from);
  if (offset > static_cast<std::uintptr_t>(used_))
    throw UsageError("the pointer is not into this arena");
  return to + offset;
}

void Arena::upload(Context& ctx) {
  detail::Queue& queue = *detail::state_of(ctx).queue;
  if (image_.empty() || detail::storage_of(image_)->address(queue) != device_base_) refuse_device();
  const Guard<std::byte> image = write(image_).on(ctx);
  const detail::Timed timed(queue, [&](detail::Profiler& profiler) {
    profiler.begin("copy to device", {.copies = 1, .copied_bytes = used_});
  });
  queue.copy_now(image.data(), staging_.get(), used_, detail::Direction::to_device);
  ++queue.backend().counters().uploads;
  uploaded_ = used_;
}

void Arena::acquire(detail::Launch& launch) const {
  if (uploaded_ < used_) throw UsageError("the arena has objects that were never uploaded");
  if (launch.acquire(detail::storage_of(image_), detail::Intent::read) != device_base_)
    refuse_device();
}

}  // namespace ferrule
