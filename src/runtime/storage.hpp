#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/library_copy.hpp"

namespace ferrule::detail {

// An array's bytes: a copy on each device that has used them, and which copies are current.
// Wherever a queue may be null, null stands for the host's own code.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  explicit Storage(std::size_t bytes) : bytes_(bytes), capacity_(bytes) {}
  explicit Storage(std::unique_ptr<Buffer> contents);

  // The user's memory, on the device of `home` or with none on the host. It is the only copy that
  // outlasts an operation.
  Storage(void* data, std::size_t bytes, Queue* home);

  std::size_t bytes() const { return bytes_; }
  std::size_t capacity() const { return capacity_; }
  // At most the capacity. New bytes hold anything, so the caller must write them.
  void set_bytes(std::size_t bytes) { bytes_ = bytes; }
  bool overlaps(const Storage& other) const;

  // Makes the queue's copy ready for the intent, and returns its address.
  void* acquire(Queue* queue, Intent intent);
  // Records that the operation which acquired the storage has been queued under `ticket`.
  void commit(Queue* queue, Ticket ticket, Intent intent);
  // The address that `acquire` will return, with no data moved. For recording.
  void* address(Queue& queue);

  // Copies some bytes to the host, and moves no others.
  void read_part(void* to, std::size_t offset, std::size_t bytes);

  // Like `acquire`, but conflicting uses throw until `unpin`.
  void* pin(Queue* queue, Intent intent);
  void unpin(Intent intent);
  void require_no_conflict(Intent intent) const;

  // Counts the writes.
  std::uint64_t version() const { return version_; }

  // Changes when the array that owned this storage stops doing so, which outdates graphs.
  unsigned generation() const { return generation_; }
  void next_generation() { ++generation_; }

 private:
  struct Replica {
    std::unique_ptr<Buffer> buffer;
    bool valid = false;
  };

  void* acquire_locked(Queue* queue, Intent intent);
  void begin_use(Queue* queue, Intent intent);
  void require_good_contents(Queue* queue);
  Replica& replica_for(Queue* queue);
  void fill(Queue* queue);
  void write_back(Queue* queue);

  LibraryCopy maker_;
  std::size_t bytes_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::vector<Replica> replicas_;
  bool never_written_ = true;  // the contents are zeros, which no device needs to be sent
  // Only for the user's memory, which is the first replica:
  const char* wrapped_ = nullptr;
  std::shared_ptr<Queue> home_;
  bool host_uses_home_ = false;  // as with managed memory
  // The kernel that wrote the contents, and the epoch that knows whether it failed.
  Use author_;
  std::shared_ptr<Epoch> author_epoch_;
  std::atomic<int> read_pins_{0};
  std::atomic<int> write_pins_{0};
  std::atomic<unsigned> generation_{0};
  std::atomic<std::uint64_t> version_{0};
};

}  // namespace ferrule::detail
