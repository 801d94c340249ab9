#pragma once

#include <ferrule/parallel/access.hpp>
#include <memory>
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

// Within the capacity. New elements hold anything.
template <class T>
void set_size(Context& ctx, Array<T>& array, Index size) {
  array.set_size(ctx, size, false);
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
      : storage_(std::move(other.storage_)),
        size_(std::exchange(other.size_, 0)),
        is_reserved_(std::exchange(other.is_reserved_, false)) {}
  Array& operator=(Array&& other) noexcept {
    storage_ = std::move(other.storage_);
    size_ = std::exchange(other.size_, 0);
    is_reserved_ = std::exchange(other.is_reserved_, false);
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
    if (is_reserved_ && size >= 0 && size <= capacity()) return set_size(ctx, size, true);
    if (size != size_) *this = copy_with_size(ctx, size);
  }

  /// The number of elements that there is room for.
  Index capacity() const { return static_cast<Index>(detail::capacity_of(storage()) / sizeof(T)); }

  /// Makes room for that many elements. Within it, `resize` and `append` then move nothing.
  void reserve(Context& ctx, Index count) {
    if (count > capacity() || count < 0) {
      detail::require_unguarded(storage());
      Array larger(count);
      larger.set_size(ctx, size_, false);
      detail::copy_prefix(ctx, storage(), larger.storage(), bytes(size_));
      *this = std::move(larger);
    }
    is_reserved_ = true;
  }

  /// Adds a copy of another array's elements, or of its own. Room grows by half when it runs out.
  void append(Context& ctx, const Array& more) {
    const Index before = size_;
    const Index added = more.size_;
    if (before + added > capacity()) reserve(ctx, detail::larger(before + added, before * 3 / 2));
    set_size(ctx, before + added, false);
    try {
      detail::copy_prefix(ctx, more.storage(), storage(), bytes(added), bytes(before));
    } catch (...) {
      set_size(ctx, before, false);
      throw;
    }
  }

  /// The elements, after waiting for the kernel that writes them.
  std::vector<T> to_host() const {
    const Guard<const T> values = Access<const T>(storage(), size_, detail::Intent::read).on_host();
    return {values.begin(), values.end()};
  }

  /// Some of them. Only those are copied from the device.
  std::vector<T> to_host(Interval part) const {
    detail::require_part(part, size_);
    const auto values = std::make_unique<T[]>(part.size());
    detail::read_part(storage(), values.get(), bytes(part.begin), bytes(part.size()));
    return {values.get(), values.get() + part.size()};
  }

  /// One of them, likewise.
  T at(Index i) const { return to_host({i, i + 1})[0]; }

 private:
  template <class U>
  friend detail::Storage* detail::storage_of(const Array<U>& array);

  template <class U>
  friend void detail::set_size(Context& ctx, Array<U>& array, Index size);

  void set_size(Context& ctx, Index size, bool zeroes) {
    detail::resize_in_place(ctx, storage(), bytes(size), zeroes);
    size_ = size;
  }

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
  bool is_reserved_ = false;  // otherwise a smaller size gives memory back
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

/// Each intent may be on part of an array, which the kernel numbers from zero. The rest keeps its
/// contents. Copies and waits are still those of the whole array.
template <class T>
Access<const T> read(const Array<T>& array, Interval part) {
  return detail::access_part<const T>(detail::storage_of(array), array.size(), part,
                                      detail::Intent::read);
}
template <class T>
Access<T> write(Array<T>& array, Interval part) {
  return detail::access_part<T>(detail::storage_of(array), array.size(), part,
                                detail::Intent::write);
}
template <class T>
Access<T> update(Array<T>& array, Interval part) {
  return detail::access_part<T>(detail::storage_of(array), array.size(), part,
                                detail::Intent::update);
}

}  // namespace ferrule
