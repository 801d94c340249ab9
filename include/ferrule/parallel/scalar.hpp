#pragma once

#include <ferrule/parallel/array.hpp>

namespace ferrule {

/// One value that stays on the device between kernels. It may be a struct.
template <class T>
class Scalar {
 public:
  /// Reads as zero.
  Scalar() : value_(1) {}
  explicit Scalar(const T& value) : value_(1) { write(value_).on_host()[0] = value; }

  /// The value, after waiting for the kernel that writes it.
  T to_host() const { return read(value_).on_host()[0]; }

  /// The value as an array of one element, for guards.
  Array<T>& array() { return value_; }
  const Array<T>& array() const { return value_; }

 private:
  Array<T> value_;
};

namespace detail {

template <class T>
struct BoundScalar {
  // A copy, where it is only read: the compiler then knows that no store can change it.
  using Parameter = std::conditional_t<std::is_const_v<T>, std::remove_const_t<T>, T&>;
  T* data;

  FERRULE_INLINE Parameter open(bool /*checked*/) const { return *data; }
};

template <class T>
struct ScalarAccess {
  Access<T> access;

  BoundScalar<T> bind(Launch& launch) const {
    const BoundSpan<T> span = access.bind(launch);
    require_size("a Scalar that was moved from", 1, span.size);
    return {span.data};
  }
};

}  // namespace detail

/// A kernel receives the value as a `const T&`.
template <class T>
detail::ScalarAccess<const T> read(const Scalar<T>& scalar) {
  return {read(scalar.array())};
}

/// A kernel receives a `T&`, which just one item or finish must set.
template <class T>
detail::ScalarAccess<T> write(Scalar<T>& scalar) {
  return {write(scalar.array())};
}

/// A kernel receives a `T&`.
template <class T>
detail::ScalarAccess<T> update(Scalar<T>& scalar) {
  return {update(scalar.array())};
}

}  // namespace ferrule
