#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "runtime/format_text.hpp"

namespace cli {

using ferrule::detail::format_text;

struct Field;
using Record = std::vector<Field>;

// One member of a JSON object.
struct Field {
  std::string name;
  std::variant<bool, std::int64_t, double, std::string, std::vector<std::string>,
               std::vector<double>, std::map<std::string, std::string>, Record, std::vector<Record>>
      value;
};

void print_json(const Record& record);
void print_json(const std::vector<Record>& records);

// A labelled line of a report for people.
void print_line(const std::string& label, const std::string& text);
void print_warning(const std::string& text);

// A line on standard error that is redrawn while long work goes on. It appears only on a terminal.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  bool is_on_terminal() const { return is_on_terminal_; }
  void show(const std::string& text);
  void clear();

 private:
  bool is_on_terminal_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point next_drawing_;
};

}  // namespace cli
