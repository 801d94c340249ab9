#pragma once

// Lines and numbers, as editors, Fortran and MATLAB write them.

#include <charconv>
#include <cmath>
#include <ferrule/portable/index.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ferrule::detail {

// What is wrong with the current line.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string lower_case(std::string_view text);

// The text between quotes, cut short and made printable.
std::string quoted_field(std::string_view text);

// These take what `from_chars` does not, or throw `BadLine`.
Index parse_unusual_integer(std::string_view field, const char* what);
template <class R>
R parse_unusual_real(std::string_view field, const char* what);

// Walks through whole lines, which end in LF, CRLF or CR. Inlining keeps it in registers.
class LineCursor {
 public:
  explicit LineCursor(std::string_view text)
      : next_(text.data()), end_(text.data() + text.size()) {}

  bool at_end() const { return next_ == end_; }
  const char* position() const { return next_; }
  Index lines_passed() const { return lines_passed_; }

  // Whether the line has more before its end or a comment.
  FERRULE_FORCE_INLINE bool has_field() {
    // The usual case first: at most one space, and then a number.
    if (end_ - next_ > 1) {
      next_ += *next_ == ' ' ? 1 : 0;
      if (*next_ > '%') return true;
      if (*next_ == '\n') return false;
    }
    while (next_ != end_ && is_blank(*next_)) ++next_;
    return next_ != end_ && !is_line_end(*next_) && *next_ != '%';
  }

  FERRULE_FORCE_INLINE void next_line() {
    while (next_ != end_ && !is_line_end(*next_)) ++next_;
    if (next_ != end_) next_ += end_ - next_ > 1 && next_[0] == '\r' && next_[1] == '\n' ? 2 : 1;
    ++lines_passed_;
  }

  // Passes blank lines and comments. Returns false at the end.
  FERRULE_FORCE_INLINE bool find_content() {
    while (!at_end() && !has_field()) next_line();
    return !at_end();
  }

  // Empty at the end of the line.
  FERRULE_FORCE_INLINE std::string_view field() {
    has_field();
    const char* first = next_;
    while (!ends_field(next_)) ++next_;
    return {first, static_cast<std::size_t>(next_ - first)};
  }

  FERRULE_FORCE_INLINE Index integer(const char* what) {
    Index value = 0;
    return read_plainly(value) ? value : parse_unusual_integer(field(), what);
  }

  template <class R>
  FERRULE_FORCE_INLINE R real(const char* what) {
    const char* first = next_;
    R value = 0;
    if (read_plainly(value) && std::isfinite(value)) return value;
    next_ = first;
    return parse_unusual_real<R>(field(), what);
  }

 private:
  // DOS editors end a file with Ctrl-Z.
  static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == 0x1a;
  }
  static bool is_line_end(char c) { return c == '\n' || c == '\r'; }
  bool ends_field(const char* at) const {
    return at == end_ || *at == ' ' || is_line_end(*at) || is_blank(*at);
  }

  template <class Value>
  FERRULE_FORCE_INLINE bool read_plainly(Value& value) {
    has_field();
    const auto [after, status] = std::from_chars(next_, end_, value);
    if (status != std::errc() || !ends_field(after)) return false;
    next_ = after;
    return true;
  }

  const char* next_;
  const char* end_;
  Index lines_passed_ = 0;
};

}  // namespace ferrule::detail
