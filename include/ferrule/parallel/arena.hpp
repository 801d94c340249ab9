#pragma once

#include <cstddef>
#include <ferrule/parallel/array.hpp>
#include <memory>
#include <new>

namespace ferrule {

class Arena;

namespace detail {

template <class T>
struct BoundRoot {
  using Parameter = const T&;
  const T* root;

  FERRULE_INLINE Parameter open(Opening /*opening*/) const { return *root; }
};

template <class T>
struct RootAccess {
  const Arena* arena;
  const T* root;

  BoundRoot<T> bind(Launch& launch) const;
};

}  // namespace detail

/// Memory for objects that point to each other. They are built on the host, and go to the device in
/// one copy. Their device addresses are fixed from the start, so inner pointers need no patching.
///
///     Table* table = arena.make<Table>();
///     double* energies = arena.make_array<double>(n);
///     table->energies = arena.on_device(energies);
///     arena.upload(ctx);
///     for_each(ctx, n, read(arena, table), kernel);  // which receives a const Table&
class Arena {
 public:
  /// Reserves `capacity` bytes on the host and on the context's device.
  Arena(Context& ctx, Index capacity);

  /// Returns the host's address of a new object, or throws `OutOfMemory` if it does not fit.
  template <class T, class... Arguments>
  T* make(Arguments&&... arguments) {
    return new (allocate<T>(1)) T{std::forward<Arguments>(arguments)...};
  }

  /// The same for `count` value-initialised objects.
  template <class T>
  T* make_array(Index count) {
    T* first = allocate<T>(count);
    std::uninitialized_value_construct_n(first, count);
    return first;
  }

  /// The address that kernels use, for storing in other objects. Null stays null.
  template <class T>
  const T* on_device(const T* on_host) const {
    return static_cast<const T*>(translate(on_host, staging_.get(), device_base_));
  }

  /// The reverse, for following an inner pointer on the host.
  template <class T>
  T* on_host(const T* on_device) const {
    return static_cast<T*>(translate(on_device, device_base_, staging_.get()));
  }

  /// Copies the objects to the device, and again after they have changed.
  void upload(Context& ctx);

  /// The bytes taken so far.
  Index used() const { return used_; }
  /// The bytes reserved.
  Index capacity() const { return image_.size(); }

 private:
  template <class T>
  friend struct detail::RootAccess;

  void acquire(detail::Launch& launch) const;
  template <class T>
  T* allocate(Index count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 64,
                  "an arena's objects are copied as bytes");
    return static_cast<T*>(allocate_bytes(count, sizeof(T), alignof(T)));
  }

  void* allocate_bytes(Index count, Index size, Index alignment);
  void* translate(const void* pointer, const std::byte* from, std::byte* to) const;

  Array<std::byte> image_;
  std::unique_ptr<std::byte, void (*)(void*)> staging_;
  std::byte* device_base_;
  Index used_ = 0;
  Index uploaded_ = 0;
};

/// Passes an arena to a kernel, which receives the object whose host address is `root`.
template <class T>
detail::RootAccess<T> read(const Arena& arena, const T* root) {
  if (root == nullptr) throw UsageError("an arena's root cannot be null");
  return {&arena, root};
}

template <class T>
detail::BoundRoot<T> detail::RootAccess<T>::bind(Launch& launch) const {
  arena->acquire(launch);
  return {arena->on_device(root)};
}

}  // namespace ferrule
