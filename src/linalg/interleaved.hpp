#pragma once

// Several vectors in one, with their elements side by side, row by row. The width is a multiple of
// four, and a kernel's item takes four columns of a row.

#include <cstring>
#include <ferrule/linalg/vector.hpp>
#include <span>

namespace ferrule::detail {

inline constexpr int quad_size = 4;

template <class T>
struct QuadRegister;
template <>
struct QuadRegister<float> {
  using Type = float __attribute__((vector_size(16)));
};
template <>
struct QuadRegister<double> {
  using Type = double __attribute__((vector_size(32)));
};

// Each column's arithmetic is that of a lone number.
template <class T>
struct alignas(16) Quad {
  T of[quad_size];

  FERRULE_INLINE Quad& operator+=(const Quad& other) {
    return combine(other, [](auto& own, const auto& with) { own += with; });
  }
  FERRULE_INLINE Quad& operator-=(const Quad& other) {
    return combine(other, [](auto& own, const auto& with) { own -= with; });
  }
  FERRULE_INLINE friend Quad operator+(Quad left, const Quad& right) { return left += right; }
  FERRULE_INLINE friend Quad operator*(T factor, const Quad& quad) {
    return Quad{{factor, factor, factor, factor}}.combine(
        quad, [](auto& own, const auto& with) { own = own * with; });
  }

  // A CPU takes real ones as one register. Left to itself, g++ would vectorise across the quads.
  template <class Operation>
  FERRULE_INLINE Quad& combine(const Quad& other, const Operation& operation) {
#if !FERRULE_DEVICE_PASS
    if constexpr (!is_complex<T>) {
      typename QuadRegister<T>::Type own;
      typename QuadRegister<T>::Type with;
      std::memcpy(&own, of, sizeof own);
      std::memcpy(&with, other.of, sizeof with);
      operation(own, with);
      std::memcpy(of, &own, sizeof own);
      return *this;
    }
#endif
    FERRULE_UNROLL
    for (int k = 0; k < quad_size; ++k) operation(of[k], other.of[k]);
    return *this;
  }
};

// The function of a number, or of each in a quad.
template <class T, class Function>
FERRULE_INLINE T for_each_number(T number, const Function& function) {
  return function(number);
}
template <class T, class Function>
FERRULE_INLINE Quad<T> for_each_number(Quad<T> quad, const Function& function) {
  FERRULE_UNROLL
  for (T& element : quad.of) element = function(element);
  return quad;
}

// The vector's elements as `Value`s, which are numbers or quads.
template <class Value, class T>
Access<const Value> read_as(const Array<T>& x) {
  return {storage_of(x), x.size() / (std::is_same_v<Value, T> ? 1 : quad_size), Intent::read};
}
template <class Value, class T>
Access<Value> access_as(Array<T>& x, Intent intent) {
  return {storage_of(x), x.size() / (std::is_same_v<Value, T> ? 1 : quad_size), intent};
}

// A column of `wide` that has no vector is zero, or is dropped.
template <class T>
void interleave(Context& ctx, std::span<const Vector<T>* const> columns, int width,
                Vector<T>& wide);
template <class T>
void separate(Context& ctx, const Vector<T>& wide, int width, std::span<Vector<T>* const> columns);

// With x in every column.
template <class T>
Vector<T> repeated(Context& ctx, const Vector<T>& x, int width);

}  // namespace ferrule::detail
