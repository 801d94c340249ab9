#include "io/market_reader.hpp"

#include <algorithm>

#include "io/helper_threads.hpp"
#include "io/market_entries.hpp"
#include "io/text_fields.hpp"
#include "linalg/number_types.hpp"
#include "runtime/collectives.hpp"
#include "runtime/format_text.hpp"
#include "runtime/process_group.hpp"

namespace ferrule::detail {
namespace {

constexpr std::size_t chunk_size = std::size_t{64} << 10;

// Some whole lines, which one thread parses.
template <class T>
struct alignas(64) Chunk {
  explicit Chunk(const MarketHeader& header) : entries(header, {header.rows, header.cols}) {}

  std::string_view text;
  MarketEntries<T> entries;
  Index entry_lines = 0;
  Index lines = 0;    // up to the fault, if there is one
  std::string fault;  // or empty
};

[[noreturn]] void refuse_index(const char* what, Index index, Index count) {
  throw BadLine(format_text("the {} {} is outside 1 to {}{}", what, index, count,
                            index == 0 ? "; Matrix Market counts from 1" : ""));
}

FERRULE_FORCE_INLINE Index read_index(LineCursor& cursor, const char* what, Index count) {
  const Index index = cursor.integer(what);
  if (index < 1 || index > count) refuse_index(what, index, count);
  return index - 1;
}

template <class T>
FERRULE_FORCE_INLINE void read_entry(LineCursor& cursor, const MarketHeader& header,
                                     MarketEntries<T>& entries) {
  Index row = 0;
  Index column = 0;
  T value{1};
  if (!header.is_array) {
    row = read_index(cursor, "row index", header.rows);
    if (!header.is_vector) column = read_index(cursor, "column index", header.cols);
  }
  if (header.field != Field::pattern) value = cursor.real<Real<T>>("value");
  if constexpr (is_complex<T>) {
    if (header.field == Field::complex) value.im = cursor.real<Real<T>>("imaginary part");
  }
  if (cursor.has_field()) {
    throw BadLine(format_text("the line has an extra field, {}, for a {} file",
                              quoted_field(cursor.field()), header.description));
  }
  if (header.is_array) return entries.add_unplaced(value);
  if (header.symmetry == Symmetry::skew && row == column && value != T{0}) {
    throw BadLine("a skew-symmetric matrix cannot have a nonzero diagonal entry");
  }
  entries.add(row, column, value);
}

template <class T>
void parse(Chunk<T>& chunk, const MarketHeader& header, Index most_entries) {
  chunk.entries.clear();
  chunk.fault.clear();
  LineCursor cursor(chunk.text);
  Index count = 0;
  try {
    for (; cursor.find_content(); cursor.next_line(), ++count) {
      if (count == most_entries) {
        throw BadLine(format_text("there are more entries than the {} that line {} declares",
                                  header.entries, header.size_line));
      }
      read_entry(cursor, header, chunk.entries);
    }
  } catch (const BadLine& fault) {
    chunk.fault = fault.what();
  }
  chunk.entry_lines = count;
  chunk.lines = cursor.lines_passed();
}

// The chunks of one block of the file. Their memory serves block after block.
template <class T>
struct Block {
  std::vector<Chunk<T>> chunks;
  Index count = 0;

  void split(std::string_view text, const MarketHeader& header) {
    for (count = 0; !text.empty(); ++count) {
      const std::size_t length = std::min(text.find('\n', chunk_size), text.size() - 1) + 1;
      if (count == std::ssize(chunks)) chunks.emplace_back(header);
      chunks[count].text = text.substr(0, length);
      text.remove_prefix(length);
    }
  }
};

// The start of the first line that starts at or after that byte, which is not the file's first.
Index line_start_from(InputFile& file, Index byte) {
  file.seek(byte - 1);
  for (;; file.consume(file.window().size())) {
    file.widen(1);
    const std::size_t end = file.window().find_first_of("\r\n");
    if (end != std::string_view::npos) return file.position() + static_cast<Index>(end) + 1;
    if (file.window_reaches_end()) return file.position() + std::ssize(file.window());
  }
}

}  // namespace

MarketReader::MarketReader(InputFile input, const ReadOptions& options)
    : FormatReader(std::move(input), options), header_(file), progress_(options.progress) {
  info.format = header_.description;
  info.rows = header_.rows;
  info.cols = header_.cols;
  info.is_complex = header_.field == Field::complex;
  info.size_line = header_.size_line;
}

template <class T>
SelectedRows<T> MarketReader::read(Context& host, const Selection& selection) {
  if (can_share_out(selection)) {
    if (auto own = read_together<T>(selection)) return own->finish(host, file);
  }
  MarketEntries<T> all(header_, selection);
  all.reserve_for(file.size_on_disk(), communicator.size());
  read_entries(all, header_.entries);
  return all.finish(host, file);
}

// A gzipped file or a pipe cannot be entered in its middle.
bool MarketReader::can_share_out(const Selection& selection) const {
  if (communicator.size() == 1) return false;
  ProcessGroup* group = group_of(communicator);
  const bool is_unfit = least_over(group, file.size_on_disk()) != file.size_on_disk() ||
                        file.size_on_disk() == 0 || file.is_compressed() ||
                        selection.owners == nullptr ||
                        (header_.is_array && header_.symmetry != Symmetry::general);
  return !is_true_anywhere(group, is_unfit);
}

// Each rank parses its share of the bytes. A fault's line is known only by reading from the start,
// so at a fault it goes back there and returns nothing.
template <class T>
std::optional<MarketEntries<T>> MarketReader::read_together(const Selection& selection) {
  const Index start = file.position();
  const Layout bytes = Layout::even(communicator, file.size_on_disk() - start);
  MarketEntries<T> share(header_, {header_.rows, header_.cols});
  share.reserve(smaller(header_.entries / communicator.size(), bytes.local_size()) * 9 / 8);
  Index count = 0;
  bool has_fault = false;
  try {
    const Index end = line_start_from(file, start + bytes.first() + bytes.local_size());
    file.seek(line_start_from(file, start + bytes.first()), end);
    count = read_entries(share, -1);
  } catch (const FileError&) {
    has_fault = true;
  }
  const Layout lines = Layout::from_local_size(communicator, count);
  if (is_true_anywhere(
          group_of(communicator),
          has_fault || (header_.entries >= 0 && lines.global_size() != header_.entries))) {
    file.seek(start);
    return std::nullopt;
  }
  return std::move(share).send_to_owners(selection, lines.first());
}

template <class T>
Index MarketReader::read_entries(MarketEntries<T>& all, Index expected) {
  const bool is_short = file.window_reaches_end() && file.window().size() <= chunk_size;
  Index entries = 0;
  HelperThreads::run(
      is_short ? 1 : threads_of(group_of(communicator)),
      [&](HelperThreads& helpers) { entries = read_blocks(helpers, all, expected); });
  return entries;
}

// While one block is parsed, the next is fetched and the one before is collected.
template <class T>
Index MarketReader::read_blocks(HelperThreads& helpers, MarketEntries<T>& all, Index expected) {
  std::vector<char> text;
  Block<T> current;
  Block<T> previous;
  Index lines = header_.size_line;
  Index entries = 0;
  do {
    std::swap(current, previous);
    current.split(file.take(next_lines(file, lines).size(), text), header_);
    const std::exception_ptr fault = helpers.share_out(2 + current.count, [&](Index job) {
      if (job == 0) return file.widen(market_block_size);
      if (job > 1) return parse(current.chunks[job - 2], header_, no_index);
      for (Index k = 0; k < previous.count; ++k) all.append(previous.chunks[k].entries);
    });
    for (Index k = 0; k < current.count; ++k) {
      Chunk<T>& chunk = current.chunks[k];
      if (expected >= 0 && entries + chunk.entry_lines > expected) {
        parse(chunk, header_, expected - entries);  // to find the line
      }
      lines += chunk.lines;
      if (!chunk.fault.empty()) file.fail(lines + 1, chunk.fault);
      entries += chunk.entry_lines;
    }
    if (fault) std::rethrow_exception(fault);
    if (progress_ && current.count > 0) progress_(file.share_read());
  } while (current.count > 0);
  if (entries < expected) {
    file.fail(lines, format_text("the file is cut short: it ends after {} of its {} entries",
                                 entries, expected));
  }
  return entries;
}

#define INSTANTIATE(T) template SelectedRows<T> MarketReader::read(Context&, const Selection&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
