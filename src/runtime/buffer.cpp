#include "runtime/buffer.hpp"

#include <cstdlib>
#include <cstring>

#include "runtime/clock.hpp"
#include "runtime/format_text.hpp"
#include "runtime/huge_pages.hpp"
#include "runtime/profiler.hpp"

namespace ferrule::detail {
namespace {

void order_after(Queue* queue, const Use& use) {
  if (!use.queue || use.queue.get() == queue) return;
  if (queue != nullptr) {
    queue->follow(*use.queue, use.ticket);
  } else {
    use.queue->wait(use.ticket);
  }
}

}  // namespace

void throw_out_of_memory(const Backend& backend, std::size_t bytes) {
  throw OutOfMemory(
      format_text("out of memory on {}: cannot allocate {} bytes", backend.name(), bytes));
}

void* allocate_on_host(std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  void* data = nullptr;
  if (posix_memalign(&data, cache_line, bytes) != 0) throw_out_of_memory(host_backend(), bytes);
  prefer_huge_pages(data, bytes);
  return data;
}

Buffer::Buffer(Queue* queue, std::size_t bytes)
    : backend_(queue != nullptr ? queue->backend() : host_backend()), bytes_(bytes) {
  if (queue == nullptr || backend_.is_host()) {
    data_ = allocate_on_host(bytes);
    owner_ = std::shared_ptr<void>(data_, std::free);
  } else {
    data_ = queue->allocate(bytes);
    writer_.set(*queue, queue->advance());
  }
  ++backend_.counters().allocations;
  backend_.counters().bytes_in_use += static_cast<Index>(bytes_);
}

Buffer::Buffer(Backend& backend, void* data, std::size_t bytes, std::shared_ptr<void> owner)
    : backend_(backend), bytes_(bytes), data_(data), owner_(std::move(owner)) {
  backend_.counters().bytes_in_use += static_cast<Index>(bytes_);
}

Buffer::~Buffer() {
  backend_.counters().bytes_in_use -= static_cast<Index>(bytes_);
  try {
    if (owner_) {
      order(nullptr, Intent::write);
    } else {
      release_on_device();
    }
  } catch (const DeviceError& error) {
    // A lost device has been reported by its contexts, or has shut down with the process.
    if (!error.poisoned()) report_unseen_error();
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

void Buffer::release_on_device() {
  Queue& queue = *writer_.queue;
  for (const Use& reader : readers_) {
    if (reader.queue.get() != &queue && !reader.queue->has_finished(reader.ticket)) {
      queue.order_after(*reader.queue, reader.ticket);
    }
  }
  queue.release(data_, bytes_);
}

void Buffer::order(Queue* queue, Intent intent) const {
  order_after(queue, writer_);
  if (!writes(intent)) return;
  for (const Use& reader : readers_) order_after(queue, reader);
}

void Buffer::note_use(Queue& queue, Ticket ticket, Intent intent) {
  if (queue.backend().is_host()) return;
  if (writes(intent)) {
    writer_.set(queue, ticket);
    // The queue's own entry stays, so that alternating reads and writes cost no reference counts.
    std::erase_if(readers_, [&](const Use& reader) { return reader.queue.get() != &queue; });
    return;
  }
  for (Use& reader : readers_) {
    if (reader.queue.get() != &queue) continue;
    reader.ticket = ticket;
    return;
  }
  std::erase_if(readers_, [](const Use& use) { return use.queue->has_finished(use.ticket); });
  readers_.emplace_back().set(queue, ticket);
}

void Buffer::download(void* to, std::size_t offset, std::size_t bytes) const {
  order(nullptr, Intent::read);
  const void* from = static_cast<const char*>(data_) + offset;
  if (backend_.is_host()) {
    std::memcpy(to, from, bytes);
    return;
  }
  const Clock::time_point start = Clock::now();
  writer_.queue->copy_now(to, from, bytes, Direction::to_host);
  if (const auto profiler = writer_.queue->profiler())
    profiler->add_download(seconds_since(start), static_cast<Index>(bytes));
  ++backend_.counters().downloads;
}

}  // namespace ferrule::detail
