#include "io/list_reader.hpp"

#include "io/market_entries.hpp"
#include "linalg/number_types.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {

void ListReader::set_sizes(Index line, Index rows, Index cols, Index entries, Symmetry symmetry) {
  require_dimensions(file, line, rows, cols);
  const bool is_general = symmetry == Symmetry::general;
  if (!is_general && rows != cols)
    file.fail(line,
              format_text("a matrix with a symmetry must be square, not {} by {}", rows, cols));
  if (entries < 0 || entries > max_sort_size / (is_general ? 1 : 2)) {
    file.fail(line, format_text("it claims {} entries; the limit is {}, mirrored ones included",
                                entries, max_sort_size));
  }
  info.rows = header_.rows = rows;
  info.cols = header_.cols = cols;
  info.size_line = line;
  header_.entries = entries;
  header_.symmetry = symmetry;
}

template <class T>
SelectedRows<T> ListReader::read(Context& host, const Selection& selection) {
  constexpr Index batch_size = Index{1} << 16;
  MarketEntries<T> all(header_, selection);
  MarketEntries<T> batch(header_, {header_.rows, header_.cols});
  Index count = 0;
  list_entries([&](Index row, Index column, Complex<double> given) {
    T value{static_cast<Real<T>>(given.re)};
    if constexpr (is_complex<T>) value.im = static_cast<Real<T>>(given.im);
    const auto refuse = [&](const char* cause) {
      file.fail(0,
                format_text("the entry ({}, {}), counted from 1, {}", row + 1, column + 1, cause));
    };
    if (!is_finite(value))
      refuse(is_finite(given) ? "is not finite in single precision" : "is not finite");
    if (header_.symmetry == Symmetry::skew && row == column && value != T{0})
      refuse("is on the diagonal of a skew-symmetric matrix, but is not zero");
    batch.add(row, column, value);
    if (++count % batch_size != 0) return;
    all.append(batch);
    batch.clear();
    if (progress_) progress_(static_cast<double>(count) / static_cast<double>(header_.entries));
  });
  all.append(batch);
  return all.finish(host, file);
}

#define INSTANTIATE(T) template SelectedRows<T> ListReader::read(Context&, const Selection&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
