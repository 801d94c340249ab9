#pragma once

#include <ferrule/portable/throw.hpp>
#include <type_traits>

namespace ferrule {

namespace detail {
struct BoundsCheck {
  bool is_on;
};
}  // namespace detail

/// A kernel's view of an array. On `sim`, an index out of bounds fails the kernel.
template <class T>
class Span {
 public:
  Span() = default;
  FERRULE_INLINE Span(T* data, Index size, detail::BoundsCheck check = {})
      : data_(data), size_(size), checked_(check.is_on) {}

  /// A writable span converts to a read-only one.
  template <class U>
    requires std::is_same_v<const U, T>
  FERRULE_INLINE Span(const Span<U>& other)
      : data_(other.data_), size_(other.size_), checked_(other.checked_) {}

  /// Element i.
  FERRULE_INLINE T& operator[](Index i) const {
#if !FERRULE_DEVICE_PASS
    // The launch sets the flag to a constant, so `host` pays nothing for it.
    if (checked_ && (i < 0 || i >= size_)) detail::fail_out_of_bounds(i, size_);
#endif
    return data_[i];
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

  T* data_ = nullptr;
  Index size_ = 0;
  bool checked_ = false;
};

}  // namespace ferrule
