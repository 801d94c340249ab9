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
  // Each of the route's elements is `width` values side by side.
  explicit TypedExchange(std::shared_ptr<const Route> route, Index width = 1)
      : exchange_(std::move(route), width * sizeof(T), alignof(T)), width_(width) {}

  void start(Context& ctx, const Array<T>& from) { exchange_.start(ctx, storage_of(from)); }

  Access<const T> finish(Context& ctx) {
    exchange_.finish(ctx);
    return {exchange_.result(), exchange_.size() * width_, Intent::read};
  }

  Access<const T> run(Context& ctx, const Array<T>& from) {
    start(ctx, from);
    return finish(ctx);
  }

  // The same, into an array of the result's size.
  void run(Context& ctx, const Array<T>& from, Array<T>& to) {
    start(ctx, from);
    exchange_.finish(ctx);
    copy_prefix(ctx, exchange_.result(), storage_of(to), to.size() * sizeof(T));
  }

 private:
  Exchange exchange_;
  Index width_;
};

template <class T>
Array<T> send_along(Context& ctx, const std::shared_ptr<const Route>& route, const Array<T>& from) {
  Array<T> to(route->size());
  TypedExchange<T>(route).run(ctx, from, to);
  return to;
}

// The elements of a run of global indices, which in one process must be all. Collective.
template <class T>
Array<T> fetch_run(Context& ctx, const Array<T>& own, const Layout& layout, Interval run) {
  return is_distributed(layout) ? send_along(ctx, route_to_fetch(layout, run), own)
                                : own.clone(ctx);
}

// The same elements, split in another way. Collective.
template <class T>
Array<T> redistribute(Context& ctx, const Array<T>& own, const Layout& from, const Layout& to) {
  if (from == to) return own.clone(ctx);
  return fetch_run(ctx, own, from, {to.first(), to.first() + to.local_size()});
}

}  // namespace ferrule::detail
