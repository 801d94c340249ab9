#pragma once

#include <memory>
#include <vector>

#include "runtime/queue.hpp"

namespace ferrule::detail {

// An operation that touched a buffer. The host's own accesses end at once and need none.
struct Use {
  std::shared_ptr<Queue> queue;
  Ticket ticket = 0;

  void set(Queue& user, Ticket when) {
    if (queue.get() != &user) queue = user.shared_from_this();
    ticket = when;
  }
};

// Memory on one device, with the work that uses it. It is released when that work has finished.
class Buffer {
 public:
  // Allocates on the queue's device, or with no queue on the host.
  Buffer(Queue* queue, std::size_t bytes);
  // Adopts memory that `owner` keeps alive.
  Buffer(Backend& backend, void* data, std::size_t bytes, std::shared_ptr<void> owner);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  Backend& backend() const { return backend_; }
  void* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }

  // Orders an access by `queue`, or with no queue by the host, after those it conflicts with.
  void order(Queue* queue, Intent intent) const;
  void note_use(Queue& queue, Ticket ticket, Intent intent);
  // Copies some bytes to the host, and returns when done.
  void download(void* to, std::size_t offset, std::size_t bytes) const;
  // For the user's memory on a device, which `queue` copies.
  void set_home(Queue& queue) { writer_.set(queue, 0); }

 private:
  void release_on_device();

  Backend& backend_;
  std::size_t bytes_;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
  Use writer_;
  std::vector<Use> readers_;
};

// Aligned for any vector instruction. Throws `OutOfMemory`.
void* allocate_on_host(std::size_t bytes);

[[noreturn]] void throw_out_of_memory(const Backend& backend, std::size_t bytes);

}  // namespace ferrule::detail
