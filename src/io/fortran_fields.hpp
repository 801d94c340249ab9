#pragma once

#include "io/text_lines.hpp"

namespace ferrule::detail {

// A Fortran format with one repeated field, such as (16I5) or (1P,4E20.12).
struct FortranFormat {
  Index per_line = 1;
  Index width = 0;
  Index decimals = 0;
  Index scale = 0;

  // Throws `BadLine`.
  static FortranFormat parse(std::string_view text);
};

// A section of numbers in such a format, which starts on a line of its own. Its functions throw
// `BadLine`.
class FortranFields {
 public:
  FortranFields(TextLines& lines, const FortranFormat& format, Index count, const char* what)
      : lines_(lines), format_(format), left_(count), what_(what) {}

  Index integer();
  double real();

 private:
  std::string_view next_field();
  void split_next_line();

  TextLines& lines_;
  FortranFormat format_;
  Index left_;
  const char* what_;
  std::vector<std::string_view> fields_;
  std::size_t next_ = 0;
};

}  // namespace ferrule::detail
