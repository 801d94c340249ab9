#pragma once

#include <ferrule/parallel/array.hpp>

namespace ferrule {

template <class T>
class Scalar;

namespace detail {
template <class T>
Array<T>& array_of(Scalar<T>& scalar) {
  return scalar.value_;
}
template <class T>
const Array<T>& array_of(const Scalar<T>& scalar) {
  return scalar.value_;
}
}  // namespace detail

/// One value that stays on the device between kernels. It may be a struct.
template <class T>
class Scalar {
 public:
  /// Reads as zero.
  Scalar() : value_(1) {}
  explicit Scalar(const T& value) : value_(1) { write(value_).on_host()[0] = value; }

  /// The value, after waiting for the kernel that writes it.
  T to_host() const { return read(value_).on_host()[0]; }

 private:
  template <class U>
  friend Array<U>& detail::array_of(Scalar<U>& scalar);
  template <class U>
  friend const Array<U>& detail::array_of(const Scalar<U>& scalar);
  Array<T> value_;
};

namespace detail {

template <class T>
struct BoundScalar {
  // A copy, where it is only read: the compiler then knows that no store can change it.
  using Parameter = std::conditional_t<std::is_const_v<T>, std::remove_const_t<T>, T&>;
  T* data;

  FERRULE_INLINE Parameter open([[maybe_unused]] Opening opening) const {
#if !FERRULE_DEVICE_PASS
    if (!std::is_const_v<T> && opening.checker != nullptr) opening.checker->watch_scalar(data);
#endif
    return *data;
  }

  template <class Fetch>
  FERRULE_INLINE void fetch_early(const Fetch& fetch) const {
    fetch.address(data);
  }
};

template <class T>
struct ScalarAccess : Access<T> {
  BoundScalar<T> bind(Launch& launch) const {
    const BoundSpan<T> span = Access<T>::bind(launch);
    require_size("a Scalar that was moved from", 1, span.size);
    return {span.data};
  }
};

}  // namespace detail

// Like an array's intents, each of these also gives guards.

/// A kernel receives the value as a `const T&`.
template <class T>
detail::ScalarAccess<const T> read(const Scalar<T>& scalar) {
  return {read(detail::array_of(scalar))};
}

/// A kernel receives a `T&`, which just one item or finish must set.
template <class T>
detail::ScalarAccess<T> write(Scalar<T>& scalar) {
  return {write(detail::array_of(scalar))};
}

/// A kernel receives a `T&`.
template <class T>
detail::ScalarAccess<T> update(Scalar<T>& scalar) {
  return {update(detail::array_of(scalar))};
}

}  // namespace ferrule
