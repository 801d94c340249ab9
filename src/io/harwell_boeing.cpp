// Harwell-Boeing files, and Rutherford-Boeing's, which are the same without right-hand sides. Four
// or five lines of header are followed by the matrix in compressed columns.

#include "io/fortran_fields.hpp"
#include "io/list_reader.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

// Such as "rua": the kind of values, the symmetry, and assembled or elemental.
bool is_type_code(std::string_view word) {
  const std::string code = lower_case(word);
  const auto is_one_of = [&](int k, std::string_view letters) {
    return letters.find(code[k]) != std::string_view::npos;
  };
  return code.size() == 3 && is_one_of(0, "rcipq") && is_one_of(1, "suhzr") && is_one_of(2, "ae");
}

// The number of the line after the title, or zero in another format. The title may be blank.
Index find_counts_line(std::string_view text) {
  Index counts_line = 0;
  for (Index number = 1, filled = 0; !text.empty() && filled < 3; ++number) {
    const std::string_view line = take_line(text);
    if (line.find_first_not_of(" \t") == std::string_view::npos) continue;
    if (counts_line > 0 && is_type_code(LineCursor(line).field())) return counts_line;
    counts_line = line.find_first_not_of("0123456789 \t") == std::string_view::npos ? number : 0;
    ++filled;
  }
  return 0;
}

std::vector<FortranFormat> parse_formats(std::string_view line) {
  std::vector<FortranFormat> formats;
  int depth = 0;
  for (std::size_t at = 0, start = 0; at < line.size(); ++at) {
    if (line[at] == '(' && depth++ == 0) start = at;
    if (line[at] == ')' && --depth == 0)
      formats.push_back(FortranFormat::parse(line.substr(start, at + 1 - start)));
  }
  return formats;
}

class HarwellBoeing final : public ListReader {
 public:
  enum class Part : std::uint8_t { matrix, right_sides };

  HarwellBoeing(InputFile input, const ReadOptions& options, Part part)
      : ListReader(std::move(input), options), part_(part) {
    lines_.naming_faults([&] { read_header(); });
    if (right_sides_ == 0) return;
    if (part == Part::right_sides) {
      require_dimensions(file, lines_.number(), info.rows, right_sides_);
      set_sizes(lines_.number(), info.rows, right_sides_, info.rows * right_sides_);
    } else {
      info.has_rhs = true;
      InputFile again = file.reopen();
      skip_byte_order_mark(again);
      rhs_reader = std::make_unique<HarwellBoeing>(std::move(again), options, Part::right_sides);
    }
  }

 private:
  std::string_view header_line() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (LineCursor(*line).has_field()) return *line;
    }
    throw BadLine("the file ends within its header");
  }

  void read_header() {
    for (Index passed = 1; passed < counts_line_; ++passed) lines_.next();
    LineCursor counts(header_line());
    for (int k = 0; k < 4; ++k) counts.integer("count of lines");
    const bool has_fifth_line = counts.has_field() && counts.integer("count of lines") > 0;

    LineCursor sizes(header_line());
    const std::string type = lower_case(sizes.field());
    if (!is_type_code(type))
      throw BadLine(format_text("the type {} is not one such as RUA", quoted_field(type)));
    if (type[2] == 'e')
      throw BadLine("the matrix is a list of elements; only assembled ones can be read");
    const Index rows = sizes.integer("number of rows");
    columns_ = sizes.integer("number of columns");
    entries_ = sizes.integer("number of entries");
    set_sizes(lines_.number(), rows, columns_, entries_,
              type[1] == 's'   ? Symmetry::symmetric
              : type[1] == 'h' ? Symmetry::hermitian
              : type[1] == 'z' ? Symmetry::skew
                               : Symmetry::general);
    has_values_ = type[0] != 'p' && type[0] != 'q';
    info.is_complex = type[0] == 'c';
    info.format = "Harwell-Boeing " + type;

    formats_ = parse_formats(header_line());
    const int needed = 2 + (has_values_ ? 1 : 0) + (has_fifth_line ? 1 : 0);
    if (std::ssize(formats_) < needed)
      throw BadLine(format_text("the line has {} formats, but needs {}", formats_.size(), needed));
    if (!has_fifth_line) return;
    LineCursor sides(header_line());
    if (lower_case(sides.field()).starts_with('f')) {
      right_sides_ = sides.integer("number of right-hand sides");
    } else {
      info.warning = "its right-hand sides are left out, since they are not in full form";
    }
  }

  Complex<double> next_value(FortranFields& fields) const {
    const double real = fields.real();
    return {real, info.is_complex ? fields.real() : 0};
  }

  void list_entries(const Sink& sink) override {
    lines_.naming_faults([&] {
      list_matrix(part_ == Part::matrix ? sink : Sink([](Index, Index, Complex<double>) {}));
      if (part_ == Part::matrix) return;
      FortranFields values(lines_, formats_.back(),
                           info.rows * info.cols * (info.is_complex ? 2 : 1),
                           "right-hand side's value");
      for (Index k = 0; k < info.rows * info.cols; ++k)
        sink(k % info.rows, k / info.rows, next_value(values));
    });
  }

  // The lists grow only as the file bears the header out.
  void list_matrix(const Sink& sink) {
    std::vector<Index> starts;
    FortranFields pointers(lines_, formats_[0], columns_ + 1, "column pointer");
    for (Index k = 0; k <= columns_; ++k) {
      const Index pointer = pointers.integer();
      const Index least = k == columns_ ? entries_ + 1 : k == 0 ? 1 : starts.back() + 1;
      const Index most = k == 0 ? 1 : entries_ + 1;
      if (pointer < least || pointer > most) {
        throw BadLine(format_text("the column pointer {} is out of place: they rise from 1 to {}",
                                  pointer, entries_ + 1));
      }
      starts.push_back(pointer - 1);
    }
    std::vector<Column> rows;
    FortranFields indices(lines_, formats_[1], entries_, "row index");
    for (Index k = 0; k < entries_; ++k) {
      const Index row = indices.integer();
      if (row < 1 || row > info.rows)
        throw BadLine(format_text("the row index {} is outside 1 to {}", row, info.rows));
      rows.push_back(static_cast<Column>(row - 1));
    }
    FortranFields values(lines_, formats_[has_values_ ? 2 : 1],
                         entries_ * (info.is_complex ? 2 : 1), "value");
    for (Index column = 0; column < columns_; ++column) {
      for (Index k = starts[column]; k < starts[column + 1]; ++k)
        sink(rows[k], column, has_values_ ? next_value(values) : 1);
    }
  }

  Part part_;
  Index counts_line_ = find_counts_line(file.window());
  TextLines lines_{file};
  Index columns_ = 0;
  Index entries_ = 0;
  Index right_sides_ = 0;
  bool has_values_ = true;
  std::vector<FortranFormat> formats_;
};

}  // namespace

std::unique_ptr<FormatReader> try_harwell_boeing(InputFile& file, const ReadOptions& options) {
  if (find_counts_line(file.window()) == 0) return nullptr;
  return std::make_unique<HarwellBoeing>(std::move(file), options, HarwellBoeing::Part::matrix);
}

}  // namespace ferrule::detail
