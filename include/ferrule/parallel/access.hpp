#pragma once

#include <ferrule/portable/span.hpp>
#include <ferrule/runtime/detail/launch.hpp>

namespace ferrule {

template <class T>
class Access;

/// A raw pointer to an array's elements, valid while the guard lives. Meanwhile, a use of the
/// array that conflicts with it throws `UsageError`.
template <class T>
class [[nodiscard]] Guard {
 public:
  /// The elements. A pointer taken from a temporary guard would dangle, so these need a named one.
  T* data() const& { return static_cast<T*>(pin_.data()) + first_; }
  T* begin() const& { return data(); }
  T* end() const& { return data() + size_; }
  Span<T> span() const& { return {data(), size_}; }
  T* data() const&& = delete;
  T* begin() const&& = delete;
  T* end() const&& = delete;
  Span<T> span() const&& = delete;

  /// Element i, for memory that the host can read, and the number of elements.
  T& operator[](Index i) const { return data()[i]; }
  Index size() const { return size_; }

  Guard(detail::Pin pin, Index size, Index first = 0)
      : pin_(std::move(pin)), first_(first), size_(size) {}

 private:
  detail::Pin pin_;
  Index first_;
  Index size_;
};

namespace detail {

// A kernel argument has `bind(Launch&)`, which acquires its arrays. What that returns is copied to
// the device, where its `open(opening)` makes the kernel's `Parameter`.
template <class T>
concept KernelArgument = requires(const T& argument, Launch& launch) { argument.bind(launch); };

template <class T>
struct BoundSpan {
  using Parameter = Span<T>;
  T* data;
  Index size;

  FERRULE_INLINE Parameter open(Opening opening) const { return {data, size, opening.watch(data)}; }

  template <class Fetch>
  FERRULE_INLINE void fetch_early(const Fetch& fetch) const {
    fetch.address(data);
  }
};

// Throws unless the part lies in an array of that size.
void require_part(Interval part, Index size);

template <class T>
Access<T> access_part(Storage* storage, Index size, Interval part, Intent intent);

}  // namespace detail

/// An array with an intent, as `read`, `write` and `update` return it. Pass it to a launch, or ask
/// it for a guard. `T` is const for `read`.
template <class T>
class [[nodiscard]] Access {
 public:
  /// A pointer for the host's own code. It waits for whatever work must come first.
  Guard<T> on_host() const { return {detail::Pin(storage_, intent_, nullptr), size_, first_}; }

  /// A pointer into the memory of the context's device, for work on the context's stream. Queue
  /// that work while the guard lives.
  Guard<T> on(Context& ctx) const { return {detail::Pin(storage_, intent_, &ctx), size_, first_}; }

  /// The number of elements.
  Index size() const { return size_; }

  Access(detail::Storage* storage, Index size, detail::Intent intent, Index first = 0)
      : storage_(storage), first_(first), size_(size), intent_(intent) {}
  detail::BoundSpan<T> bind(detail::Launch& launch) const {
    return {static_cast<T*>(launch.acquire(storage_, intent_)) + first_, size_};
  }

 private:
  detail::Storage* storage_;
  Index first_;
  Index size_;
  detail::Intent intent_;
};

template <class T>
Access<T> detail::access_part(Storage* storage, Index size, Interval part, Intent intent) {
  require_part(part, size);
  // The rest of the array keeps its contents.
  if (intent == Intent::write && part.size() < size) intent = Intent::update;
  return {storage, part.size(), intent, part.begin};
}

namespace detail {

// For an argument that a launch does without. The kernel receives an empty span.
template <class T>
Access<T> no_output() {
  return {nullptr, 0, Intent::write};
}
template <class T>
Access<const T> no_input() {
  return {nullptr, 0, Intent::read};
}

}  // namespace detail

}  // namespace ferrule
