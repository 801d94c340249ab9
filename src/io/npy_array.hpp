#pragma once

#include <ferrule/portable/complex.hpp>

#include "io/input_file.hpp"

namespace ferrule::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

// An array in NumPy's .npy format, whose elements it reads in the file's order.
class NpyArray {
 public:
  // Consumes the header.
  explicit NpyArray(InputFile& file);

  const std::vector<Index>& shape() const { return shape_; }
  Index size() const { return size_; }
  bool is_by_columns() const { return is_by_columns_; }
  bool is_complex() const { return kind_ == 'c'; }
  // Such as "<f8".
  const std::string& type() const { return type_; }

  Complex<double> next_number();
  // It must lie from `least` to `most`.
  Index next_index(const char* what, Index least, Index most);
  std::string next_text();

 private:
  void parse_header(std::string_view header);
  const char* next_bytes();
  template <class Value>
  Value load(const char* bytes) const;
  Index load_integer(const char* bytes) const;

  InputFile& file_;
  std::string type_;
  char kind_ = 0;
  Index width_ = 0;
  bool is_by_columns_ = false;
  std::vector<Index> shape_;
  Index size_ = 1;
  Index taken_ = 0;
};

// The header for a matrix of that type, by columns, or with one column for a vector.
std::string npy_header(bool is_complex, Index width, Index rows, Index cols);

}  // namespace ferrule::detail
