#include "io/text_fields.hpp"

#include <limits>
#include <optional>

#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Drops a leading plus. Fortran's exponents, 1.0D+05 and the three-digit 1.0-100, get an e.
std::string in_c_spelling(std::string_view field) {
  if (field.size() > 1 && field[0] == '+' && field[1] != '-' && field[1] != '+')
    field.remove_prefix(1);
  std::string text(field);
  const std::size_t letter = text.find_first_of("dDqQ");
  const std::size_t sign = text.find_last_of("+-");
  if (letter != std::string::npos) {
    text[letter] = 'e';
  } else if (sign != std::string::npos && sign > 0 && sign + 4 == text.size() &&
             is_digit(text[sign - 1]) && text.find('.') < sign) {
    text.insert(text.begin() + static_cast<std::ptrdiff_t>(sign), 'e');
  }
  return text;
}

[[noreturn]] void refuse(std::string_view field, const char* what, std::string_view fault) {
  throw BadLine(format_text("the {} {} {}", what, quoted_field(field), fault));
}

[[noreturn]] void refuse_as_no_number(std::string_view field, const char* what) {
  if (field.empty() || field[0] == '%')
    throw BadLine(format_text("the line ends before its {}", what));
  const bool has_comma = field.find_first_of(",;") != std::string_view::npos;
  refuse(field, what,
         has_comma ? "is not a number: use spaces between numbers, and a point for decimals"
                   : "is not a number");
}

// Empty if the text is no number. One beyond the range is zero or infinite.
template <class R>
std::optional<R> parse(const std::string& text) {
  const char* end = text.data() + text.size();
  R value = 0;
  const auto [after, status] = std::from_chars(text.data(), end, value);
  if (after != end || status == std::errc::invalid_argument) return std::nullopt;
  if (status == std::errc()) return value;
  long double wide = 0;
  const bool is_tiny = std::from_chars(text.data(), end, wide).ec == std::errc()
                           ? std::abs(wide) < 1
                           : text.find('-', 1) != std::string::npos;
  return std::copysign(is_tiny ? R{0} : std::numeric_limits<R>::infinity(),
                       text[0] == '-' ? R{-1} : R{1});
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string quoted_field(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string quoted = "'";
  for (const char c : text.substr(0, longest)) {
    quoted += c >= ' ' && c <= '~' ? std::string(1, c)
                                   : format_text("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return quoted + (text.size() > longest ? "...'" : "'");
}

// MATLAB's `save -ascii` writes an index as 1.0000000e+00.
Index parse_unusual_integer(std::string_view field, const char* what) {
  const std::optional<double> value = parse<double>(in_c_spelling(field));
  if (!value) refuse_as_no_number(field, what);
  if (*value != std::floor(*value)) refuse(field, what, "is not a whole number");
  if (std::abs(*value) > 0x1p53) refuse(field, what, "is too large");
  // With too few digits for its last place, such an index may have been rounded.
  const std::string_view mantissa = field.substr(0, field.find_first_of("eEdD"));
  const std::size_t point = mantissa.find('.');
  if (mantissa.size() < field.size() && point != std::string_view::npos &&
      std::abs(*value) >= std::pow(10.0, static_cast<double>(mantissa.size() - point)) &&
      point <= 2) {
    refuse(field, what, "has too few digits to be exact; save it with more");
  }
  return static_cast<Index>(*value);
}

template <class R>
R parse_unusual_real(std::string_view field, const char* what) {
  const std::optional<R> value = parse<R>(in_c_spelling(field));
  if (!value) refuse_as_no_number(field, what);
  if (!std::isfinite(*value)) {
    refuse(field, what, sizeof(R) == 4 ? "is not finite in single precision" : "is not finite");
  }
  return *value;
}

template float parse_unusual_real(std::string_view, const char*);
template double parse_unusual_real(std::string_view, const char*);

}  // namespace ferrule::detail
