#pragma once

// PETSc's binary format is a series of objects, with big-endian numbers. A matrix is its class id,
// rows, columns, entries, each row's length, the column indices and the values. A vector is its
// class id, length and values. The widths of indices and values are those of the writer's build.

#include <ferrule/portable/math.hpp>
#include <string>

namespace ferrule::detail {

inline constexpr std::int64_t petsc_vector_id = 1211214;
inline constexpr std::int64_t petsc_matrix_id = 1211216;

template <class Value>
using BitsOf = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;

template <class Value>
Value load_big_endian(const char* bytes) {
  BitsOf<Value> bits = 0;
  for (std::size_t k = 0; k < sizeof(Value); ++k)
    bits = bits << 8 | static_cast<unsigned char>(bytes[k]);
  return same_bits<Value>(bits);
}

template <class Value>
void append_big_endian(std::string& bytes, Value value) {
  const auto bits = same_bits<BitsOf<Value>>(value);
  for (int shift = 8 * sizeof(Value) - 8; shift >= 0; shift -= 8)
    bytes += static_cast<char>(bits >> shift);
}

}  // namespace ferrule::detail
