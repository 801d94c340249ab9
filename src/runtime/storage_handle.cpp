#include <ferrule/runtime/detail/storage_handle.hpp>
#include <limits>

#include "runtime/context_state.hpp"
#include "runtime/format_text.hpp"
#include "runtime/storage.hpp"

namespace ferrule::detail {

StorageHandle::StorageHandle(Index count, std::size_t element_size) {
  if (count < 0) throw UsageError(format_text("an array cannot have {} elements", count));
  if (count == 0) return;
  require_not_recording("make an array");
  if (count > std::numeric_limits<Index>::max() / 2 / static_cast<Index>(element_size)) {
    throw OutOfMemory(format_text("out of memory: no device can hold {} elements", count));
  }
  storage_ = std::make_shared<Storage>(static_cast<std::size_t>(count) * element_size);
}

StorageHandle::StorageHandle(void* data, std::size_t bytes, std::shared_ptr<void> owner) {
  if (bytes == 0) return;
  require_not_recording("make an array");
  storage_ = std::make_shared<Storage>(
      std::make_unique<Buffer>(host_backend(), data, bytes, std::move(owner)));
}

StorageHandle StorageHandle::wrap(Context* ctx, void* data, Index count, std::size_t element_size,
                                  std::size_t alignment) {
  if (count < 0 || (count > 0 && data == nullptr)) {
    throw UsageError(format_text("cannot wrap {} elements at {}", count, data));
  }
  StorageHandle handle;
  if (count == 0) return handle;
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
    throw UsageError(format_text(
        "cannot wrap the memory at {}, as kernels need its elements aligned to {} bytes; align it, "
        "or copy it into an array",
        data, alignment));
  }
  require_not_recording("make an array");
  handle.storage_ =
      std::make_shared<Storage>(data, static_cast<std::size_t>(count) * element_size,
                                ctx != nullptr ? state_of(*ctx).queue.get() : nullptr);
  return handle;
}

StorageHandle& StorageHandle::operator=(StorageHandle&& other) noexcept {
  if (this == &other) return *this;
  outdate_graphs(get());
  storage_ = std::move(other.storage_);
  outdate_graphs(get());
  return *this;
}

struct Pin::State {
  std::shared_ptr<Storage> storage;
  std::shared_ptr<Queue> queue;  // null on the host
  Intent intent;
};

Pin::Pin(Storage* storage, Intent intent, Context* ctx) {
  if (storage == nullptr) return;
  require_not_recording("take a raw pointer to an array or copy it to the host");
  std::shared_ptr<Queue> queue;
  if (ctx != nullptr && !backend_of(ctx->device()).is_host()) {
    queue = state_of(*ctx).queue;
    queue->recover_if_delivered();
  }
  auto state = std::make_unique<State>(State{storage->shared_from_this(), queue, intent});
  data_ = storage->pin(queue.get(), intent);
  if (queue && queue->backend().kind() == DeviceKind::sim) {
    // The caller's code runs at once, not in the queue.
    try {
      ctx->synchronize();
    } catch (...) {
      storage->unpin(intent);
      throw;
    }
  }
  state_ = std::move(state);
}

Pin::Pin(Pin&&) noexcept = default;

Pin::~Pin() {
  if (!state_) return;
  Queue* queue = state_->queue.get();
  try {
    // The ticket stands for whatever the caller has put on the stream meanwhile.
    state_->storage->commit(queue, queue != nullptr ? queue->advance() : 0, state_->intent);
  } catch (const std::exception&) {
    report_unseen_error();
  }
  state_->storage->unpin(state_->intent);
}

void copy_prefix(Context& ctx, Storage* from, Storage* to, std::size_t bytes, std::size_t offset) {
  if (bytes == 0) return;
  require_not_recording("copy an array");
  Queue& queue = *state_of(ctx).queue;
  queue.recover_if_delivered();
  const Intent intent = bytes < to->bytes() ? Intent::update : Intent::write;
  const void* source = from->acquire(&queue, Intent::read);
  queue.copy(static_cast<char*>(to->acquire(&queue, intent)) + offset, source, bytes,
             Direction::on_device);
  const Ticket ticket = queue.advance();
  from->commit(&queue, ticket, Intent::read);
  to->commit(&queue, ticket, intent);
}

void read_part(Storage* storage, void* to, std::size_t offset, std::size_t bytes) {
  if (bytes == 0) return;
  require_not_recording("copy an array to the host");
  storage->read_part(to, offset, bytes);
}

std::size_t capacity_of(const Storage* storage) {
  return storage != nullptr ? storage->capacity() : 0;
}

void resize_in_place(Context& ctx, Storage* storage, std::size_t bytes, bool zeroes) {
  if (storage == nullptr || bytes == storage->bytes()) return;
  require_not_recording("resize an array");
  require_unguarded(storage);
  outdate_graphs(storage);
  const std::size_t before = storage->bytes();
  if (bytes < before) return storage->set_bytes(bytes);
  Queue& queue = *state_of(ctx).queue;
  queue.recover_if_delivered();
  const Intent intent = before > 0 ? Intent::update : Intent::write;
  char* data = static_cast<char*>(storage->acquire(&queue, intent));
  if (zeroes) queue.zero(data + before, bytes - before);
  storage->set_bytes(bytes);
  storage->commit(&queue, queue.advance(), intent);
}

std::uint64_t version_of(const Storage* storage) {
  return storage != nullptr ? storage->version() : 0;
}

void require_distinct(const char* operation, std::initializer_list<const Storage*> storages) {
  for (const auto* first = storages.begin(); first != storages.end(); ++first) {
    for (const auto* second = first + 1; second != storages.end(); ++second) {
      if (*first == nullptr || *second == nullptr || !(*first)->overlaps(**second)) continue;
      throw UsageError(format_text("{}: its arrays must not share memory", operation));
    }
  }
}

void outdate_graphs(Storage* storage) {
  if (storage != nullptr) storage->next_generation();
}

void require_unguarded(Storage* storage) {
  if (storage != nullptr) storage->require_no_conflict(Intent::write);
}

}  // namespace ferrule::detail
