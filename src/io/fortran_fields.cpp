#include "io/fortran_fields.hpp"

#include <algorithm>

#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

std::string without_blanks(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char c) { return c == ' ' || c == '\t'; });
  return packed;
}

std::string_view trimmed(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\x1a") + 1);
  return text.substr(smaller(text.size(), text.find_first_not_of(" \t")));
}

}  // namespace

FortranFormat FortranFormat::parse(std::string_view text) {
  const std::string code = lower_case(without_blanks(text));
  const char* next = code.data();
  const char* end = next + code.size();
  const auto number = [&](Index usual) {
    std::int16_t value = 0;
    const auto [after, status] = std::from_chars(next, end, value);
    next = after;
    return status == std::errc() ? Index{value} : usual;
  };
  FortranFormat format;
  Index blanks = 0;
  while (next != end && format.width == 0 && format.per_line < INT32_MAX) {
    const Index count = number(1);
    const char letter = next != end ? *next++ : ')';
    if (letter == 'p') {
      format.scale = count;
    } else if (letter == 'x') {
      blanks += count;
    } else if (letter == '(') {
      format.per_line *= count;
    } else if (std::string_view("iedfg").find(letter) != std::string_view::npos) {
      if (letter == 'e' && next != end && (*next == 's' || *next == 'n')) ++next;
      format.per_line *= count;
      format.width = blanks + number(0);
      if (next != end && *next == '.') ++next;
      format.decimals = letter == 'i' ? 0 : number(0);
    } else if (letter != ',') {
      break;
    }
  }
  if (format.width > 0 && format.per_line > 0) return format;
  throw BadLine(
      format_text("the format {} is not one such as (16I5) or (1P,4E20.12)", quoted_field(text)));
}

// Fields may touch, and some writers keep to their count but not to their width.
void FortranFields::split_next_line() {
  std::string_view line;
  while (trimmed(line).empty()) {
    const std::optional<std::string_view> next = lines_.next();
    if (!next) throw BadLine(format_text("the file is cut short: it ends before a {}", what_));
    line = *next;
  }
  const Index expected = smaller(format_.per_line, left_);
  fields_.clear();
  next_ = 0;
  for (LineCursor cursor(line); cursor.has_field();) fields_.push_back(cursor.field());
  if (std::ssize(fields_) == expected) return;
  fields_.clear();
  for (Index k = 0; k < expected; ++k) {
    const std::string_view field =
        trimmed(line.substr(smaller(k * format_.width, std::ssize(line)), format_.width));
    if (field.empty())
      throw BadLine(format_text("the line ends after {} of its {} numbers", k, expected));
    fields_.push_back(field);
  }
}

std::string_view FortranFields::next_field() {
  if (next_ == fields_.size()) split_next_line();
  --left_;
  return fields_[next_++];
}

Index FortranFields::integer() {
  const std::string_view field = next_field();
  LineCursor cursor(field);
  const Index value = cursor.integer(what_);
  return cursor.at_end() ? value : parse_unusual_integer(field, what_);
}

double FortranFields::real() {
  std::string field(next_field());
  // An exponent's plus may be a blank.
  const std::size_t letter = field.find_first_of("eEdD");
  if (letter != std::string::npos && field[letter + 1] == ' ') field[letter + 1] = '+';
  LineCursor cursor(field);
  const double value = cursor.real<double>(what_);
  if (!cursor.at_end()) return parse_unusual_real<double>(field, what_);
  if (value != 0 && format_.decimals > 0 && field.find('.') == std::string::npos) {
    throw BadLine(
        format_text("the {} {} is ambiguous: with no point, its format gives it {} decimals", what_,
                    quoted_field(field), format_.decimals));
  }
  const bool has_exponent = field.find_first_of("eEdD+-", 1) != std::string::npos;
  return has_exponent || format_.scale == 0
             ? value
             : value / std::pow(10.0, static_cast<double>(format_.scale));
}

}  // namespace ferrule::detail
