#include "hint_files.hpp"

#include <cmath>

namespace cli {
namespace {

namespace fr = ferrule;
using fr::Index;

void require_shape(Source& source, bool has_shape, const char* what, const std::string& needed) {
  const fr::FileInfo& info = source.file()->info();
  if (has_shape) return;
  source.refuse_size(
      format_text("{} is {} by {}, but needs {}", what, info.rows, info.cols, needed));
}

void require_real(const std::optional<Source>& source, const char* option) {
  if (source && source->is_complex())
    throw fr::FileError(format_text("{}: {} takes real numbers", source->name(), option));
}

template <class T>
std::vector<fr::Vector<T>> read_columns(fr::Context& ctx, Source& source,
                                        const fr::Layout& layout) {
  fr::MultiVector<T> columns = source.columns<T>(ctx, layout);
  std::vector<fr::Vector<T>> vectors;
  vectors.reserve(columns.cols());
  for (Index k = 0; k < columns.cols(); ++k) vectors.push_back(std::move(columns[k]));
  return vectors;
}

std::vector<fr::Vector<double>> read_coordinates(fr::Context& ctx, Source& source,
                                                 const fr::Layout& layout) {
  const fr::FileInfo& info = source.file()->info();
  const Index rows = layout.global_size();
  require_shape(
      source, info.cols >= 1 && info.cols <= 3 && info.rows <= rows, "the array of coordinates",
      format_text("1 to 3 columns, and a row for each node or each of {} unknowns", rows));
  return read_columns<double>(
      ctx, source, info.rows == rows ? layout : fr::Layout::even(layout.communicator(), info.rows));
}

std::vector<int> read_fields(fr::Context& ctx, Source& source, const fr::Layout& layout) {
  const fr::FileInfo& info = source.file()->info();
  require_shape(
      source, std::min(info.rows, info.cols) <= 1 && info.rows * info.cols == layout.global_size(),
      "the list of fields", format_text("{} rows and 1 column", layout.global_size()));
  std::vector<int> fields;
  for (const double field : source.rhs<double>(ctx, layout).to_host()) {
    if (!(field >= 0 && field <= INT32_MAX && field == std::floor(field))) {
      throw fr::FileError(
          format_text("{}: the field of row {} is {}, but must be a whole number from 0",
                      source.name(), layout.first() + std::ssize(fields) + 1, field));
    }
    fields.push_back(static_cast<int>(field));
  }
  return fields;
}

}  // namespace

HintFiles::HintFiles(const Arguments& arguments) {
  open_file(modes_, "--near-null-space", arguments.near_null_space, arguments);
  open_file(coordinates_, "--coordinates", arguments.coordinates, arguments);
  open_file(fields_, "--fields", arguments.fields, arguments);
  open_file(gradient_, "--gradient", arguments.gradient, arguments);
  require_real(coordinates_, "--coordinates");
  require_real(fields_, "--fields");
  require_real(gradient_, "--gradient");
}

template <class T>
fr::SystemHints<T> HintFiles::read(fr::Context& ctx, const fr::Layout& layout) {
  const Index rows = layout.global_size();
  fr::SystemHints<T> hints;
  if (modes_) {
    const fr::FileInfo& info = modes_->file()->info();
    require_shape(*modes_, info.rows == rows && info.cols >= 1 && info.cols <= fr::max_block_size,
                  "the near null space",
                  format_text("{} rows and 1 to {} columns", rows, fr::max_block_size));
    hints.near_null_space = read_columns<T>(ctx, *modes_, layout);
  }
  if (coordinates_) hints.coordinates = read_coordinates(ctx, *coordinates_, layout);
  if (fields_) hints.fields = read_fields(ctx, *fields_, layout);
  if (gradient_) {
    require_shape(*gradient_, gradient_->rows() == rows, "the gradient",
                  format_text("{} rows", rows));
    hints.gradient = gradient_->matrix<T>(ctx, layout);
  }
  return hints;
}

template fr::SystemHints<float> HintFiles::read(fr::Context&, const fr::Layout&);
template fr::SystemHints<double> HintFiles::read(fr::Context&, const fr::Layout&);
template fr::SystemHints<fr::Complex<float>> HintFiles::read(fr::Context&, const fr::Layout&);
template fr::SystemHints<fr::Complex<double>> HintFiles::read(fr::Context&, const fr::Layout&);

}  // namespace cli
