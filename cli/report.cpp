#include "report.hpp"

#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

namespace cli {
namespace {

using Json = nlohmann::ordered_json;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

// NOLINTBEGIN(misc-no-recursion): records nest
Json as_json(const Record& record);

Json as_json(const std::vector<Record>& records) {
  Json array = Json::array();
  for (const Record& record : records) array.push_back(as_json(record));
  return array;
}

template <class Value>
Json as_json(const Value& value) {
  return value;
}

Json as_json(const Record& record) {
  Json object = Json::object();
  for (const Field& field : record) {
    object[field.name] = std::visit([](const auto& value) { return as_json(value); }, field.value);
  }
  return object;
}
// NOLINTEND(misc-no-recursion)

// A file's name need not be UTF-8.
void print(const Json& json) {
  std::puts(json.dump(2, ' ', false, Json::error_handler_t::replace).c_str());
}

}  // namespace

void print_json(const Record& record) { print(as_json(record)); }
void print_json(const std::vector<Record>& records) { print(as_json(records)); }

void print_line(const std::string& label, const std::string& text) {
  std::printf("%-12s%s\n", label.c_str(), text.c_str());
}

void print_warning(const std::string& text) {
  (void)std::fprintf(stderr, "ferrule: %s\n", text.c_str());
}

StatusLine::StatusLine()
    : is_on_terminal_(isatty(STDERR_FILENO) != 0),
      next_drawing_(steady_clock::now() + milliseconds(250)) {}

void StatusLine::show(const std::string& text) {
  if (!is_on_terminal_ || steady_clock::now() < next_drawing_) return;
  next_drawing_ = steady_clock::now() + milliseconds(100);
  (void)std::fprintf(stderr, "\r%s\033[K", text.c_str());
  is_shown_ = true;
}

void StatusLine::clear() {
  if (is_shown_) (void)std::fputs("\r\033[K", stderr);
  is_shown_ = false;
}

}  // namespace cli
