#pragma once

#include <string>

#include "io/input_file.hpp"

namespace ferrule::detail {

enum class Field : std::uint8_t { real, complex, pattern };
enum class Symmetry : std::uint8_t { general, symmetric, skew, hermitian };

// A Matrix Market file's banner and size line.
struct MarketHeader {
  std::string description;
  bool is_vector = false;  // each entry has one index
  bool is_array = false;   // entries have no indices, and come column by column
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index cols = 0;
  Index entries = 0;  // or -1 if the file does not say
  Index size_line = 0;

  MarketHeader() = default;
  // Consumes the file up to its entries.
  explicit MarketHeader(InputFile& file);
};

// A file is read in blocks of this size, which is thus the limit for a line.
inline constexpr std::size_t market_block_size = std::size_t{4} << 20;

void skip_byte_order_mark(InputFile& file);

// Widens the window, and returns the whole lines at its start. It is empty only at the end.
std::string_view next_lines(InputFile& file, Index lines_passed);

}  // namespace ferrule::detail
