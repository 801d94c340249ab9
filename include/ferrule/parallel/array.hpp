#pragma once

#include <ferrule/parallel/access.hpp>
#include <utility>
#include <vector>

namespace ferrule {

template <class T>
class Array;

namespace detail {
template <class T>
Storage* storage_of(const Array<T>& array) {
  return array.storage();
}
}  // namespace detail

/// Elements that kernels on any device can use. The array makes the copies and waits that this
/// takes. It may outlive every context.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "an Array's elements are copied between devices as bytes");
  static_assert(alignof(T) <= 64);

 public:
  Array() = default;

  /// `size` elements that read as zeros.
  explicit Array(Index size) : storage_(size, sizeof(T)), size_(size) {}

  /// Takes over the vector's memory; pass it with `std::move` to save a copy.
  explicit Array(std::vector<T> values) : size_(static_cast<Index>(values.size())) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(values));
    storage_ = detail::StorageHandle(owner->data(), bytes(size_), owner);
  }

  /// Uses your host memory in place, which must outlive the array. Each use on another device
  /// copies it there, and copies changes back before it returns. Memory that is not aligned for
  /// `T`, as an array of `std::complex` may not be, throws `UsageError`.
  static Array wrap(T* data, Index size) { return Array(nullptr, data, size); }

  /// Uses your device, managed or mapped memory in place. Order your own work on it through the
  /// stream of `ctx`. It too must be aligned for `T`.
  static Array wrap(Context& ctx, T* data, Index size) { return Array(&ctx, data, size); }

  Array(Array&& other) noexcept
      : storage_(std::move(other.storage_)), size_(std::exchange(other.size_, 0)) {}
  Array& operator=(Array&& other) noexcept {
    storage_ = std::move(other.storage_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Array() = default;

  /// The number of elements, and whether that is zero.
  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// A copy, made on the context's device.
  Array clone(Context& ctx) const { return copy_with_size(ctx, size_); }

  /// Keeps the elements that fit. New ones are zeros.
  void resize(Context& ctx, Index size) {
    detail::require_unguarded(storage());
    if (size != size_) *this = copy_with_size(ctx, size);
  }

  /// The elements, after waiting for the kernel that writes them.
  std::vector<T> to_host() const {
    const Guard<const T> values = Access<const T>(storage(), size_, detail::Intent::read).on_host();
    return {values.begin(), values.end()};
  }

 private:
  template <class U>
  friend detail::Storage* detail::storage_of(const Array<U>& array);

  detail::Storage* storage() const { return storage_.get(); }
  Array(Context* ctx, T* data, Index size)
      : storage_(detail::StorageHandle::wrap(ctx, data, size, sizeof(T), alignof(T))),
        size_(size) {}

  static std::size_t bytes(Index count) { return static_cast<std::size_t>(count) * sizeof(T); }

  Array copy_with_size(Context& ctx, Index size) const {
    Array copy(size);
    detail::copy_prefix(ctx, storage(), detail::storage_of(copy),
                        bytes(detail::smaller(size, size_)));
    return copy;
  }

  detail::StorageHandle storage_;
  Index size_ = 0;
};

/// The elements will only be read. A kernel receives a `Span<const T>`.
template <class T>
Access<const T> read(const Array<T>& array) {
  return {detail::storage_of(array), array.size(), detail::Intent::read};
}

/// Every element will be written, so the old contents are dropped. A kernel receives a `Span<T>`.
template <class T>
Access<T> write(Array<T>& array) {
  return {detail::storage_of(array), array.size(), detail::Intent::write};
}

/// Elements may be read and changed. A kernel receives a `Span<T>`.
template <class T>
Access<T> update(Array<T>& array) {
  return {detail::storage_of(array), array.size(), detail::Intent::update};
}

}  // namespace ferrule
