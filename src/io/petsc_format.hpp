#pragma once

// PETSc's binary format is a series of objects, with big-endian numbers. A matrix is its class id,
// rows, columns, entries, each row's length, the column indices and the values. A vector is its
// class id, length and values. The widths of indices and values are those of the writer's build.
//
// Where a reader could mistake the number type, we end the file with a note. It is an index set, an
// object that PETSc's tools can read: its class id, the length 2, a tag, and 1 for complex or 0.

#include <cmath>
#include <ferrule/portable/detail/bits.hpp>
#include <ferrule/portable/index.hpp>
#include <string>

namespace ferrule::detail {

inline constexpr std::int64_t petsc_vector_id = 1211214;
inline constexpr std::int64_t petsc_matrix_id = 1211216;
inline constexpr std::int64_t petsc_index_set_id = 1211218;
inline constexpr std::int64_t type_note_tag = 0x4652524c;  // "FRRL"

template <class Value>
using BitsOf = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;

template <class Value>
Value load_big_endian(const char* bytes) {
  BitsOf<Value> bits = 0;
  for (std::size_t k = 0; k < sizeof(Value); ++k)
    bits = bits << 8 | static_cast<unsigned char>(bytes[k]);
  return same_bits<Value>(bits);
}

// Rounds IEEE 754's binary128 to the nearest double.
inline double load_quadruple(const char* bytes) {
  constexpr int bias = 16383;
  const auto high = load_big_endian<std::uint64_t>(bytes);
  const auto low = load_big_endian<std::uint64_t>(bytes + 8);
  // The leading one and 63 bits of the fraction. The last also stands for all that follow it.
  const std::uint64_t significand =
      std::uint64_t{1} << 63 | high << 16 >> 1 | low >> 49 | (low << 15 != 0 ? 1 : 0);
  const int exponent = static_cast<int>(high >> 48 & 0x7fff) - bias;
  const double size = std::ldexp(static_cast<double>(significand), exponent - 63);
  return high >> 63 == 0 ? size : -size;
}

inline double load_real(const char* bytes, Index width) {
  return width == 4   ? load_big_endian<float>(bytes)
         : width == 8 ? load_big_endian<double>(bytes)
                      : load_quadruple(bytes);
}

template <class Value>
void append_big_endian(std::string& bytes, Value value) {
  const auto bits = same_bits<BitsOf<Value>>(value);
  for (int shift = 8 * sizeof(Value) - 8; shift >= 0; shift -= 8)
    bytes += static_cast<char>(bits >> shift);
}

}  // namespace ferrule::detail
