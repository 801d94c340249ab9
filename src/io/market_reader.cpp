#include "io/market_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ferrule/parallel/for_each.hpp>

#include "io/text_fields.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/triplet_plan.hpp"
#include "runtime/huge_pages.hpp"

namespace ferrule::detail {
namespace {

constexpr std::size_t piece_size = std::size_t{128} << 10;

template <class T>
struct Entry {
  Column row;
  Column column;
  T value;
};

// Some whole lines, which one thread parses.
template <class T>
struct alignas(64) Piece {
  std::string_view text;
  std::vector<Entry<T>> entries;
  Index lines = 0;    // up to the fault, if there is one
  std::string fault;  // or empty
};

Column read_index(LineCursor& cursor, const char* what, Index count) {
  const Index index = cursor.integer(what);
  if (index >= 1 && index <= count) return static_cast<Column>(index - 1);
  throw BadLine(fmt::format("the {} {} is outside 1 to {}{}", what, index, count,
                            index == 0 ? "; Matrix Market counts from 1" : ""));
}

template <class T>
Entry<T> read_entry(LineCursor& cursor, const MarketHeader& header) {
  Entry<T> entry{0, 0, T{1}};
  if (!header.is_array) {
    entry.row = read_index(cursor, "row index", header.rows);
    if (!header.is_vector) entry.column = read_index(cursor, "column index", header.cols);
  }
  if (header.field != Field::pattern) entry.value = cursor.real<Real<T>>("value");
  if constexpr (is_complex<T>) {
    if (header.field == Field::complex) entry.value.im = cursor.real<Real<T>>("imaginary part");
  }
  if (cursor.has_field()) {
    throw BadLine(fmt::format("the line has an extra field, {}, for a {} file",
                              quoted_field(cursor.field()), header.description));
  }
  if (header.symmetry == Symmetry::skew && !header.is_array && entry.row == entry.column &&
      entry.value != T{0}) {
    throw BadLine("a skew-symmetric matrix cannot have a nonzero diagonal entry");
  }
  return entry;
}

template <class T>
void parse(Piece<T>& piece, const MarketHeader& header, Index most_entries) {
  piece.entries.clear();
  piece.fault.clear();
  LineCursor cursor(piece.text);
  try {
    for (; cursor.find_content(); cursor.next_line()) {
      if (std::ssize(piece.entries) == most_entries) {
        throw BadLine(fmt::format("there are more entries than the {} that line {} declares",
                                  header.entries, header.size_line));
      }
      piece.entries.push_back(read_entry<T>(cursor, header));
    }
  } catch (const BadLine& fault) {
    piece.fault = fault.what();
  }
  piece.lines = cursor.lines_passed();
}

// Collects the entries, with those that the symmetry implies.
template <class T>
class Triplets {
 public:
  Triplets(const MarketHeader& header, Index file_bytes) : header_(header), code_(header.cols) {
    // The header is believed only as far as the file's size bears it out.
    const Index expected = std::clamp<Index>(header.entries, 0, 2 * file_bytes);
    keys_.reserve(expected * (header.symmetry == Symmetry::general ? 1 : 2));
    values_.reserve(keys_.capacity());
    prefer_huge_pages(keys_.data(), keys_.capacity() * sizeof(SortKey));
    prefer_huge_pages(values_.data(), values_.capacity() * sizeof(T));
    if (header.is_array && header.symmetry == Symmetry::skew) next_row_ = 1;
  }

  void add(Entry<T> entry) {
    if (header_.is_array) place_in_array(entry);
    push(entry.row, entry.column, entry.value);
    if (header_.symmetry == Symmetry::general || entry.row == entry.column) return;
    (entry.row > entry.column ? has_lower_ : has_upper_) = true;
    push(entry.column, entry.row,
         header_.symmetry == Symmetry::skew        ? -entry.value
         : header_.symmetry == Symmetry::hermitian ? conj(entry.value)
                                                   : entry.value);
  }

  SparseMatrix<T> finish(Context& host, const InputFile& file) {
    if (has_lower_ && has_upper_) require_each_pair_once(file);
    if (header_.is_array && header_.symmetry == Symmetry::skew) {
      for (Index i = 0; i < header_.rows; ++i) push(i, i, T{0});
    }
    const auto plan =
        plan_from_keys(host, header_.rows, header_.cols, Array<SortKey>(std::move(keys_)));
    return matrix_from_plan(host, *plan, Array<T>(std::move(values_)));
  }

 private:
  void push(Index row, Index column, T value) {
    keys_.push_back(code_.key(row, column));
    values_.push_back(value);
  }

  void place_in_array(Entry<T>& entry) {
    entry.row = next_row_;
    entry.column = next_column_;
    if (++next_row_ < header_.rows) return;
    ++next_column_;
    next_row_ = header_.symmetry == Symmetry::general
                    ? 0
                    : next_column_ + (header_.symmetry == Symmetry::skew ? 1 : 0);
  }

  // Each entry off the diagonal is followed by its mirror image.
  void require_each_pair_once(const InputFile& file) const {
    std::vector<SortKey> stored;
    for (std::size_t k = 0; k < keys_.size(); ++k) {
      if (code_.row(keys_[k]) != code_.column(keys_[k])) stored.push_back(keys_[k++]);
    }
    std::ranges::sort(stored);
    for (const SortKey key : stored) {
      const Index row = code_.row(key);
      const Index column = code_.column(key);
      if (!std::ranges::binary_search(stored, code_.key(column, row))) continue;
      file.fail(
          1, fmt::format("the file is ambiguous: its symmetry means that it stores one triangle, "
                         "but it has both ({0}, {1}) and ({1}, {0}); declare it general, or "
                         "keep one triangle",
                         row + 1, column + 1));
    }
  }

  const MarketHeader& header_;
  PlaceCode code_;
  std::vector<SortKey> keys_;
  std::vector<T> values_;
  Column next_row_ = 0;
  Column next_column_ = 0;
  bool has_lower_ = false;
  bool has_upper_ = false;
};

// Two serial jobs share the wait. Their exceptions keep their types.
void side_by_side(Context& host, const std::array<std::function<void()>, 2>& jobs) {
  std::array<std::exception_ptr, 2> faults;
  for_each(host, {2, "read: fetch and collect"}, [&](Index k) {
    try {
      jobs[k]();
    } catch (...) {
      faults[k] = std::current_exception();
    }
  });
  host.synchronize();
  for (const std::exception_ptr& fault : faults) {
    if (fault) std::rethrow_exception(fault);
  }
}

// Returns the number of pieces.
template <class T>
Index split(std::string_view text, std::vector<Piece<T>>& pieces) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) {
    const std::size_t length = std::min(text.find('\n', piece_size), text.size() - 1) + 1;
    if (count == pieces.size()) pieces.emplace_back();
    pieces[count].text = text.substr(0, length);
    text.remove_prefix(length);
  }
  return static_cast<Index>(count);
}

}  // namespace

MarketReader::MarketReader(InputFile input, const ReadOptions& options)
    : FormatReader(std::move(input)), header_(file), progress_(options.progress) {
  info.format = header_.description;
  info.rows = header_.rows;
  info.cols = header_.cols;
  info.is_complex = header_.field == Field::complex;
  info.size_line = header_.size_line;
}

template <Number T>
SparseMatrix<T> MarketReader::matrix(Context& host) {
  Triplets<T> triplets(header_, file.size_on_disk());
  std::vector<Piece<T>> pieces;
  Index lines = header_.size_line;
  Index entries = 0;
  for (std::string_view text = next_lines(file, lines); !text.empty();) {
    const Index count = split(text, pieces);
    for_each(host, {count, "read: parse"}, [&](Index k) { parse(pieces[k], header_, no_index); });
    host.synchronize();
    for (Index k = 0; k < count; ++k) {
      Piece<T>& piece = pieces[k];
      if (header_.entries >= 0 && entries + std::ssize(piece.entries) > header_.entries) {
        parse(piece, header_, header_.entries - entries);  // to find the line
      }
      lines += piece.lines;
      if (!piece.fault.empty()) file.fail(lines + 1, piece.fault);
      entries += std::ssize(piece.entries);
    }
    file.consume(text.size());
    const auto collect = [&] {
      for (Index k = 0; k < count; ++k) {
        for (const Entry<T>& entry : pieces[k].entries) triplets.add(entry);
      }
    };
    side_by_side(host, {[&] { text = next_lines(file, lines); }, collect});
    if (progress_) progress_(file.share_read());
  }
  if (entries < header_.entries) {
    file.fail(lines, fmt::format("the file is cut short: it ends after {} of its {} entries",
                                 entries, header_.entries));
  }
  return triplets.finish(host, file);
}

#define INSTANTIATE(T) template SparseMatrix<T> MarketReader::matrix(Context&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
