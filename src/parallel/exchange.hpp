#pragma once

#include <optional>

#include "parallel/route.hpp"

namespace ferrule::detail {

class Queue;

// Moves elements of one size along a route, again and again.
class Exchange {
 public:
  Exchange(std::shared_ptr<const Route> route, std::size_t element_size, std::size_t alignment)
      : route_(std::move(route)), element_size_(element_size), alignment_(alignment) {}

  // Collective. The array may change as soon as it returns. Ranks must agree on `format`.
  void start(Context& ctx, Storage* from, std::uint64_t format = 0);
  void finish(Context& ctx);

  // Good from `finish` until the next `start`.
  Storage* result() const;
  Index size() const { return route_->size(); }

 private:
  // Memory that MPI can use, and that an array's coherence fills and empties. It is on the device
  // if MPI takes that, and otherwise it is the array's pinned copy on the host.
  struct MessageBuffer {
    std::shared_ptr<void> memory;
    StorageHandle storage;
  };

  void make_buffers(Context& ctx);
  MessageBuffer make_buffer(Context& ctx, Index elements) const;
  void post_messages(Context& ctx, std::uint64_t format);
  void gather(Context& ctx, const Array<Route::Position>& sources, Storage* own, Storage* received,
              Storage* to) const;

  std::shared_ptr<const Route> route_;
  std::size_t element_size_;
  std::size_t alignment_;

  std::shared_ptr<Queue> queue_;  // that the buffers were made for
  bool is_on_device_ = false;
  MessageBuffer outbox_;
  MessageBuffer inbox_;
  StorageHandle kept_;
  StorageHandle arranged_;

  std::optional<Round> round_;
  enum class Phase : std::uint8_t { idle, started, finished } phase_ = Phase::idle;
};

template <class T>
class TypedExchange {
 public:
  explicit TypedExchange(std::shared_ptr<const Route> route)
      : exchange_(std::move(route), sizeof(T), alignof(T)) {}

  void start(Context& ctx, const Array<T>& from) { exchange_.start(ctx, storage_of(from)); }

  Access<const T> finish(Context& ctx) {
    exchange_.finish(ctx);
    return {exchange_.result(), exchange_.size(), Intent::read};
  }

  Access<const T> run(Context& ctx, const Array<T>& from) {
    start(ctx, from);
    return finish(ctx);
  }

 private:
  Exchange exchange_;
};

}  // namespace ferrule::detail
