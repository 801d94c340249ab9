#include "io/market_header.hpp"

#include <algorithm>
#include <ferrule/parallel/sort.hpp>

#include "io/format_reader.hpp"
#include "io/text_fields.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

template <class Value>
Value choose(LineCursor& cursor, std::string& description, const char* what,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  const std::string word = lower_case(cursor.field());
  std::string known;
  for (const auto& [name, value] : choices) {
    if (word == name) {
      description += " " + word;
      return value;
    }
    known += format_text("{}{}", known.empty() ? "" : ", ", name);
  }
  throw BadLine(word.empty() ? format_text("the banner ends before its {} ({})", what, known)
                             : format_text("the banner's {} {} is not one of {}", what,
                                           quoted_field(word), known));
}

// The cursor is past the banner's first word.
void read_banner(LineCursor& cursor, MarketHeader& header) {
  std::string& words = header.description = "Matrix Market";
  header.is_vector = choose<bool>(cursor, words, "object", {{"matrix", false}, {"vector", true}});
  header.is_array = choose<bool>(cursor, words, "format", {{"coordinate", false}, {"array", true}});
  header.field = choose<Field>(cursor, words, "field",
                               {{"real", Field::real},
                                {"double", Field::real},
                                {"integer", Field::real},
                                {"unsigned-integer", Field::real},
                                {"complex", Field::complex},
                                {"pattern", Field::pattern}});
  header.symmetry = choose<Symmetry>(cursor, words, "symmetry",
                                     {{"general", Symmetry::general},
                                      {"symmetric", Symmetry::symmetric},
                                      {"skew-symmetric", Symmetry::skew},
                                      {"hermitian", Symmetry::hermitian}});
  if (cursor.has_field())
    throw BadLine("the banner has an extra word, " + quoted_field(cursor.field()));
  if (header.is_array && header.field == Field::pattern)
    throw BadLine("an array cannot be a pattern");
}

void read_sizes(LineCursor& cursor, MarketHeader& header, const InputFile& file) {
  header.rows = cursor.integer("number of rows");
  header.cols = header.is_vector ? 1 : cursor.integer("number of columns");
  require_dimensions(file, header.size_line, header.rows, header.cols);
  const bool is_general = header.symmetry == Symmetry::general;
  if (!is_general && header.rows != header.cols) {
    throw BadLine(format_text("a matrix with a symmetry must be square, not {} by {}", header.rows,
                              header.cols));
  }
  if (header.is_array) {
    const Index diagonal = header.symmetry == Symmetry::skew ? 0 : header.rows;
    header.entries =
        is_general ? header.rows * header.cols : header.rows * (header.rows - 1) / 2 + diagonal;
  } else if (header.is_vector && !cursor.has_field()) {
    header.entries = -1;
  } else {
    header.entries = cursor.integer("number of entries");
    if (header.entries < 0) throw BadLine("the number of entries is negative");
  }
  if (header.entries > max_sort_size / (is_general ? 1 : 2)) {
    throw BadLine(format_text("{} entries are too many; the limit is {}, mirrored ones included",
                              header.entries, max_sort_size));
  }
  if (cursor.has_field())
    throw BadLine("the size line has an extra field, " + quoted_field(cursor.field()));
}

// Passes blank lines and comments. Returns whether it has found the banner.
bool find_banner(LineCursor& cursor) {
  for (; !cursor.at_end(); cursor.next_line()) {
    const std::string word = lower_case(cursor.field());
    if (word == "%%matrixmarket" || word == "%matrixmarket") return true;
    if (word.empty() || word[0] == '%') continue;
    throw BadLine(
        "this is neither a PETSc binary file nor a Matrix Market file, which starts "
        "with a line such as '%%MatrixMarket matrix coordinate real general'. Nor is it a "
        "Harwell-Boeing or NumPy file, or one number on each line");
  }
  return false;
}

}  // namespace

void skip_byte_order_mark(InputFile& file) {
  file.widen(3);
  const std::string_view start = file.window();
  if (start.starts_with("\xef\xbb\xbf")) file.consume(3);
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") ||
      start.starts_with(std::string_view("%\0", 2)) ||
      start.starts_with(std::string_view("\0%", 2))) {
    file.fail(1, "the text is UTF-16; save it as UTF-8 or ASCII");
  }
}

std::string_view next_lines(InputFile& file, Index lines_passed) {
  file.widen(market_block_size);
  const std::string_view window = file.window();
  if (file.window_reaches_end()) return window;
  // A CR at the very end may be half of a CRLF.
  const std::size_t last =
      window.substr(0, window.size() - (window.back() == '\r' ? 1 : 0)).find_last_of("\r\n");
  if (last == std::string_view::npos) {
    file.fail(lines_passed + 1,
              format_text("the line is longer than {} MB", market_block_size >> 20));
  }
  return window.substr(0, last + 1);
}

MarketHeader::MarketHeader(InputFile& file) {
  for (Index lines_passed = 0; size_line == 0;) {
    const std::string_view text = next_lines(file, lines_passed);
    if (text.empty()) {
      file.fail(std::max<Index>(lines_passed, 1),
                description.empty() ? "the file is empty, or has no '%%MatrixMarket' banner"
                                    : "the file ends before its size line");
    }
    LineCursor cursor(text);
    try {
      if (description.empty() && find_banner(cursor)) read_banner(cursor, *this);
      if (cursor.find_content()) {
        size_line = lines_passed + cursor.lines_passed() + 1;
        read_sizes(cursor, *this, file);
        cursor.next_line();
      }
    } catch (const BadLine& fault) {
      file.fail(lines_passed + cursor.lines_passed() + 1, fault.what());
    }
    lines_passed += cursor.lines_passed();
    file.consume(cursor.position() - text.data());
  }
}

}  // namespace ferrule::detail
