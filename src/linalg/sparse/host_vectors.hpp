#pragma once

// A CPU's vector registers, for files that no GPU compiler sees. No function returns a wide one,
// since the convention for that depends on the instruction set.

#include <bit>
#include <cstring>
#include <ferrule/backend/cpu/loops.hpp>
#include <utility>

namespace ferrule::detail {

// In bytes.
#if defined(__x86_64__)
inline constexpr int widest_vector = 32;
#else
inline constexpr int widest_vector = 16;
#endif

template <class Element, int Count>
struct VectorType {
  using Type [[gnu::vector_size(Count * sizeof(Element))]] = Element;
};

template <class Element, int Count>
using VectorOf = typename VectorType<Element, Count>::Type;

// Each multiplies a vector of entries by x(0), x(1), …, with the bits of the type's own product.

template <class Vector, class X, int... Lane>
FERRULE_FORCE_INLINE void multiply_real(Vector& a, const X& x,
                                        std::integer_sequence<int, Lane...> /*lanes*/) {
  a *= Vector{x(Lane)...};
}

template <class Vector, class X, int... Lane>
FERRULE_FORCE_INLINE void multiply_complex(Vector& a, const X& x,
                                           std::integer_sequence<int, Lane...> /*lanes*/) {
  // Each number is loaded whole.
  using Parts = VectorOf<std::remove_reference_t<decltype(a[0])>, 2>;
  const auto parts = FERRULE_INLINED_LAMBDA(int k) { return std::bit_cast<Parts>(x(k)); };
  Vector z;
  if constexpr (sizeof...(Lane) == 2) {
    z = parts(0);
  } else if constexpr (sizeof...(Lane) == 4) {
    z = __builtin_shufflevector(parts(0), parts(1), Lane...);
  } else {
    z = __builtin_shufflevector(__builtin_shufflevector(parts(0), parts(1), 0, 1, 2, 3),
                                __builtin_shufflevector(parts(2), parts(3), 0, 1, 2, 3), Lane...);
  }
  const Vector straight = __builtin_shufflevector(a, a, (Lane & ~1)...) * z;
  const Vector crossed =
      __builtin_shufflevector(a, a, (Lane | 1)...) * __builtin_shufflevector(z, z, (Lane ^ 1)...);
  a = __builtin_shufflevector(straight - crossed, straight + crossed,
                              (Lane + Lane % 2 * sizeof...(Lane))...);
}

inline constexpr bool is_little_endian = std::endian::native == std::endian::little;
using EightHalves = VectorOf<std::uint16_t, 8>;

// Makes eight numbers of 32 bits.
FERRULE_FORCE_INLINE void join_halves(const std::uint16_t* low, const std::uint16_t* high,
                                      EightHalves (&joined)[2]) {
  EightHalves first;
  EightHalves second;
  std::memcpy(&first, is_little_endian ? low : high, sizeof first);
  std::memcpy(&second, is_little_endian ? high : low, sizeof second);
  joined[0] = __builtin_shufflevector(first, second, 0, 8, 1, 9, 2, 10, 3, 11);
  joined[1] = __builtin_shufflevector(first, second, 4, 12, 5, 13, 6, 14, 7, 15);
}

// Element k of an array of narrow numbers. It loads two at once, since loads are what a core runs
// short of.
template <class Pair, class Half>
FERRULE_FORCE_INLINE Index from_pair(const void* halves, int k) {
  Pair pair = 0;
  std::memcpy(&pair, static_cast<const Half*>(halves) + (k - k % 2), sizeof pair);
  return static_cast<Half>((k % 2 == 0) == is_little_endian ? pair : pair >> 8 * sizeof(Half));
}

}  // namespace ferrule::detail
