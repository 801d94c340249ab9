#include "io/npy_array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "io/text_fields.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

constexpr Index longest_header = Index{1} << 16;
constexpr Index most_elements = Index{1} << 62;
constexpr char foreign_order = std::endian::native == std::endian::little ? '>' : '<';

// The header is a Python dictionary. This gives what follows a key's colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start =
      colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos) throw BadLine(format_text("the header has no {}", key));
  return header.substr(start);
}

}  // namespace

NpyArray::NpyArray(InputFile& file) : file_(file) {
  file.widen(12 + longest_header);
  const std::string_view start = file.window();
  if (start.size() < 12 || !start.starts_with(npy_magic))
    file.fail(0, "this is not a NumPy array, or is cut short");
  if (start[6] < 1 || start[6] > 3)
    file.fail(0, format_text("version {} of NumPy's format is unknown", int{start[6]}));
  const Index before = start[6] == 1 ? 10 : 12;
  Index length = 0;
  for (Index k = before - 1; k >= 8; --k)
    length = length << 8 | static_cast<unsigned char>(start[k]);
  if (length > smaller(longest_header, std::ssize(start) - before))
    file.fail(0, "the header is cut short, or too long");
  try {
    parse_header(start.substr(before, length));
  } catch (const BadLine& fault) {
    file.fail(0, fault.what());
  }
  file.consume(before + length);
}

void NpyArray::parse_header(std::string_view header) {
  const std::string_view type = value_of(header, "descr");
  type_ = type.substr(1, type.find(type[0], 1) - 1);
  if (type_.size() >= 2) {
    kind_ = type_[1];
    std::from_chars(&type_[2], type_.data() + type_.size(), width_);
  }
  const bool is_whole = (kind_ == 'i' || kind_ == 'u' || kind_ == 'b') && width_ <= 8 &&
                        width_ > 0 && std::has_single_bit(static_cast<unsigned>(width_));
  const bool is_known = is_whole || (kind_ == 'f' && (width_ == 4 || width_ == 8)) ||
                        (kind_ == 'c' && (width_ == 8 || width_ == 16)) ||
                        ((kind_ == 'S' || kind_ == 'U') && width_ > 0 && width_ <= 16);
  if (type[0] == '[' || !is_known) {
    throw BadLine(
        format_text("its type {} is not an integer, or a real or complex float32 or float64{}",
                    quoted_field(type_),
                    kind_ == 'O' ? "; save a sparse matrix with scipy.sparse.save_npz" : ""));
  }
  if (kind_ == 'U') width_ *= 4;
  is_by_columns_ = value_of(header, "fortran_order").starts_with("True");

  const std::string_view tuple = value_of(header, "shape");
  std::string sizes(tuple.substr(0, tuple.find(')')));
  // Python 2 wrote an L after each.
  std::ranges::replace_if(sizes, [](char c) { return c == '(' || c == ',' || c == 'L'; }, ' ');
  for (LineCursor cursor(sizes); cursor.has_field();) {
    const Index side = shape_.emplace_back(cursor.integer("size"));
    if (side < 0 || (side > 0 && size_ > most_elements / side))
      throw BadLine("the shape is negative or too large");
    size_ *= side;
  }
}

const char* NpyArray::next_bytes() {
  if (taken_ == size_)
    file_.fail(0, format_text("it has only {} elements, which is too few", size_));
  // One more, so that the last element brings an archive to its checksum.
  if (std::ssize(file_.window()) <= width_) file_.widen(width_ + 1);
  if (std::ssize(file_.window()) < width_)
    file_.fail(0, format_text("the file is cut short: it ends after {} of its {} elements", taken_,
                              size_));
  const char* bytes = file_.window().data();
  file_.consume(width_);
  ++taken_;
  return bytes;
}

template <class Value>
Value NpyArray::load(const char* bytes) const {
  std::array<char, sizeof(Value)> copy{};
  std::memcpy(copy.data(), bytes, copy.size());
  if (type_[0] == foreign_order) std::ranges::reverse(copy);
  return std::bit_cast<Value>(copy);
}

Index NpyArray::load_integer(const char* bytes) const {
  const bool is_signed = kind_ == 'i';
  if (width_ == 1) return is_signed ? Index{load<std::int8_t>(bytes)} : load<std::uint8_t>(bytes);
  if (width_ == 2) return is_signed ? Index{load<std::int16_t>(bytes)} : load<std::uint16_t>(bytes);
  if (width_ == 4) return is_signed ? Index{load<std::int32_t>(bytes)} : load<std::uint32_t>(bytes);
  return load<Index>(bytes);
}

Complex<double> NpyArray::next_number() {
  const char* bytes = next_bytes();
  if (kind_ == 'S' || kind_ == 'U') file_.fail(0, "it holds text, not numbers");
  if (kind_ == 'f') return width_ == 4 ? load<float>(bytes) : load<double>(bytes);
  if (kind_ == 'c' && width_ == 8) return {load<float>(bytes), load<float>(bytes + 4)};
  if (kind_ == 'c') return {load<double>(bytes), load<double>(bytes + 8)};
  if (kind_ == 'u' && width_ == 8) return static_cast<double>(load<std::uint64_t>(bytes));
  return static_cast<double>(load_integer(bytes));
}

Index NpyArray::next_index(const char* what, Index least, Index most) {
  if (kind_ != 'i' && kind_ != 'u')
    file_.fail(0, format_text("it must hold integers, not {}", quoted_field(type_)));
  const Index index = load_integer(next_bytes());
  if (index < least || index > most)
    file_.fail(0, format_text("the {} {} is outside {} to {}", what, index, least, most));
  return index;
}

std::string NpyArray::next_text() {
  std::string text(next_bytes(), width_);
  std::erase(text, '\0');
  return text;
}

std::string npy_header(bool is_complex, Index width, Index rows, Index cols) {
  std::string fields =
      format_text("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': ({},{}), }}",
                  foreign_order == '>' ? '<' : '>', is_complex ? 'c' : 'f', width,
                  cols == 1 ? "False" : "True", rows, cols == 1 ? "" : format_text(" {}", cols));
  // The elements start at a multiple of 64 bytes.
  constexpr std::size_t length = 128 - 10;
  fields.resize(length - 1, ' ');
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(length) + '\0' + fields + '\n';
}

}  // namespace ferrule::detail
