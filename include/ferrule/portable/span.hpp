#pragma once

#include <ferrule/portable/detail/bounds.hpp>
#include <type_traits>

namespace ferrule {

/// A kernel's view of an array. On `sim`, an index out of bounds or a race fails the kernel.
template <class T>
class Span {
 public:
  Span() = default;
  FERRULE_INLINE Span(T* data, Index size, detail::Watch* watch = nullptr)
      : data_(data), size_(size), watch_(watch) {}

  /// A writable span converts to a read-only one.
  template <class U>
    requires std::is_same_v<const U, T>
  FERRULE_INLINE Span(const Span<U>& other)
      : data_(other.data_), size_(other.size_), watch_(other.watch_) {}

  /// Element i.
  FERRULE_INLINE T& operator[](Index i) const {
#if !FERRULE_DEVICE_PASS
    // On `host` the watch is null at compile time, so this costs nothing.
    if (watch_ != nullptr && (detail::is_outside(i, size_) || watch_->wants_touches))
      detail::check_element(*watch_, const_cast<std::remove_cv_t<T>*>(data_), i, size_, sizeof(T));
#endif
    return data_[i];
  }

  /// The `count` elements from `first` on, with the same checks.
  FERRULE_INLINE Span subspan(Index first, Index count) const {
    detail::check_part(watch_, first, first + count, size_);
    return {data_ + first, count, watch_};
  }

  /// As in `std::span`, with a signed size.
  FERRULE_INLINE T* data() const { return data_; }
  FERRULE_INLINE Index size() const { return size_; }
  FERRULE_INLINE bool empty() const { return size_ == 0; }
  FERRULE_INLINE T* begin() const { return data_; }
  FERRULE_INLINE T* end() const { return data_ + size_; }

 private:
  template <class>
  friend class Span;
  template <class, int>
  friend class View;
  template <class, int>
  friend class Slice;

  T* data_ = nullptr;
  Index size_ = 0;
  detail::Watch* watch_ = nullptr;
};

}  // namespace ferrule
