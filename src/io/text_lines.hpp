#pragma once

#include <optional>

#include "io/market_header.hpp"
#include "io/text_fields.hpp"

namespace ferrule::detail {

// Takes the first line off the text, and returns it without its end.
inline std::string_view take_line(std::string_view& text) {
  LineCursor cursor(text);
  cursor.next_line();
  const std::string_view line = text.substr(0, cursor.position() - text.data());
  text.remove_prefix(line.size());
  return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

// A file's lines, one at a time.
class TextLines {
 public:
  explicit TextLines(InputFile& file) : file_(file) {}

  // It is good until the next call.
  std::optional<std::string_view> next() {
    if (block_.empty()) file_.consume((block_ = next_lines(file_, number_)).size());
    if (block_.empty()) return std::nullopt;
    ++number_;
    return take_line(block_);
  }

  // Of the latest line, from 1.
  Index number() const { return number_; }

  // Returns action(), and names the line of a `BadLine`.
  template <class Action>
  auto naming_faults(const Action& action) {
    try {
      return action();
    } catch (const BadLine& fault) {
      file_.fail(number_, fault.what());
    }
  }

 private:
  InputFile& file_;
  std::string_view block_;
  Index number_ = 0;
};

}  // namespace ferrule::detail
