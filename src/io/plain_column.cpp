// One number on each line, as numpy.savetxt, MATLAB or a spreadsheet writes a vector.

#include "io/list_reader.hpp"
#include "io/text_lines.hpp"

namespace ferrule::detail {
namespace {

// Without a comment, or the quotes and the comma that a spreadsheet may add.
std::string_view content_of(std::string_view line) {
  line = line.substr(0, line.find_first_of("#%"));
  line = line.substr(0, line.find_last_not_of(" \t\x1a\",;") + 1);
  return line.substr(smaller(line.size(), line.find_first_not_of(" \t\"")));
}

class PlainColumn final : public ListReader {
 public:
  PlainColumn(InputFile input, const ReadOptions& options) : ListReader(std::move(input), options) {
    info.format = "a column of numbers";
    TextLines lines(file);
    lines.naming_faults([&] {
      while (const auto line = lines.next()) {
        LineCursor cursor(content_of(*line));
        if (cursor.at_end()) continue;
        values_.push_back(cursor.real<double>("value"));
        if (cursor.has_field())
          throw BadLine("a column has one number on each line, but this one goes on with " +
                        quoted_field(cursor.field()));
        require_dimensions(file, lines.number(), std::ssize(values_), 1);
      }
    });
    set_sizes(0, std::ssize(values_), 1, std::ssize(values_));
  }

 private:
  void list_entries(const Sink& sink) override {
    for (Index row = 0; row < info.rows; ++row) sink(row, 0, values_[row]);
  }

  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<FormatReader> try_plain_column(InputFile& file, const ReadOptions& options) {
  for (std::string_view text = file.window(); !text.empty();) {
    const std::string_view line = take_line(text);
    if (lower_case(line).find("%matrixmarket") != std::string::npos) break;
    const std::string_view content = content_of(line);
    if (content.empty()) continue;
    if (content.find_first_not_of("0123456789+-.,eEdD") != std::string_view::npos) break;
    return std::make_unique<PlainColumn>(std::move(file), options);
  }
  return nullptr;
}

}  // namespace ferrule::detail
