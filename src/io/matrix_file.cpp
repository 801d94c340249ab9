#include <ferrule/io/files.hpp>

#include "io/list_reader.hpp"
#include "io/market_reader.hpp"
#include "io/petsc_reader.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "runtime/format_text.hpp"

namespace ferrule {
namespace {

using detail::FormatReader;
using detail::MarketReader;
using detail::PetscReader;

template <class T>
void require_number_type(const FormatReader& reader) {
  if (is_complex<T> || !reader.info.is_complex) return;
  reader.file.fail(0, "the file is complex, so it cannot be read into real numbers");
}

Layout layout_for(const FormatReader& reader, const std::optional<Layout>& given, Index size) {
  if (!given) return Layout::even(reader.communicator, size);
  if (given->communicator() != reader.communicator) {
    throw UsageError(
        "a layout must be on the ranks that opened the file; see ReadOptions::communicator");
  }
  if (given->global_size() != size) {
    reader.file.fail(
        reader.info.size_line,
        detail::format_text("it has {} rows, but the layout has {}", size, given->global_size()));
  }
  return *given;
}

Interval own_part(const Layout& layout) {
  return {layout.first(), layout.first() + layout.local_size()};
}

detail::Selection own_rows(const FormatReader& reader, const Layout& layout) {
  return {own_part(layout), reader.info.cols, &layout};
}

Context host_for(const FormatReader& reader) {
  return Context("host", {.threads = detail::threads_of(detail::group_of(reader.communicator))});
}

template <class T>
detail::SelectedRows<T> read_rows(Context& host, FormatReader& reader,
                                  const detail::Selection& selection) {
  require_number_type<T>(reader);
  if (std::exchange(reader.was_read, true))
    throw UsageError("a file's content can be read only once");
  if (auto* petsc = dynamic_cast<PetscReader*>(&reader)) return petsc->read<T>(host, selection);
  if (auto* list = dynamic_cast<detail::ListReader*>(&reader))
    return list->read<T>(host, selection);
  return static_cast<MarketReader&>(reader).read<T>(host, selection);
}

// Calls visit(row, column, value) for each selected entry, counted from the selection's corner.
template <class T, class Visit>
void read_entries(FormatReader& reader, const detail::Selection& selection, const Visit& visit) {
  Context host = host_for(reader);
  const detail::SelectedRows<T> entries = read_rows<T>(host, reader, selection);
  const auto offsets = read(entries.pattern->offsets).on_host();
  const auto columns = read(entries.pattern->columns).on_host();
  const auto values = read(entries.values).on_host();
  for (Index row = 0; row < entries.pattern->rows; ++row) {
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k) {
      if (selection.holds(selection.rows.begin + row, columns[k]))
        visit(row, columns[k] - selection.cols.begin, values[k]);
    }
  }
}

// Memory is taken only once the file has proved to hold the entries.
template <class T>
Vector<T> read_dense(FormatReader& reader, const Layout& layout) {
  const bool is_column = reader.info.cols == 1;
  const detail::Selection selection =
      is_column ? own_rows(reader, layout) : detail::Selection{1, own_part(layout)};
  std::vector<T> dense;
  read_entries<T>(reader, selection, [&](Index row, Index column, T value) {
    dense.resize(layout.local_size());
    dense[row + column] = value;
  });
  dense.resize(layout.local_size());
  return {layout, std::move(dense)};
}

template <class T>
MultiVector<T> read_columns(FormatReader& reader, const Layout& layout) {
  constexpr Index most_columns = 65'536;
  if (reader.info.cols > most_columns) {
    reader.file.fail(reader.info.size_line,
                     detail::format_text("it has {} columns, and the limit for vectors is {}",
                                         reader.info.cols, most_columns));
  }
  // A column with no entries takes no memory.
  std::vector<std::vector<T>> dense(reader.info.cols);
  read_entries<T>(reader, own_rows(reader, layout), [&](Index row, Index column, T value) {
    dense[column].resize(layout.local_size());
    dense[column][row] = value;
  });
  MultiVector<T> all(layout, reader.info.cols);
  for (Index k = 0; k < all.cols(); ++k) {
    if (!dense[k].empty()) all[k] = Vector<T>(layout, std::move(dense[k]));
  }
  return all;
}

}  // namespace

void detail::require_dimensions(const InputFile& file, Index line, Index rows, Index cols) {
  if (rows >= 0 && cols >= 0 && rows <= max_dimension && cols <= max_dimension) return;
  file.fail(line, detail::format_text("a matrix cannot be {} by {}; the limit for each side is {}",
                                      rows, cols, max_dimension));
}

MatrixFile::MatrixFile(const std::string& path, const ReadOptions& options)
    : reader_(detail::make_together(options.communicator, [&] {
        return detail::open_reader(detail::InputFile(path), options);
      })) {}

MatrixFile::MatrixFile(MatrixFile&&) noexcept = default;
MatrixFile& MatrixFile::operator=(MatrixFile&&) noexcept = default;
MatrixFile::~MatrixFile() = default;

FormatReader& MatrixFile::reader() const {
  if (!reader_) throw UsageError("a file was used after it had been moved from");
  return *reader_;
}

const FileInfo& MatrixFile::info() const { return reader().info; }

template <class T>
SparseMatrix<T> MatrixFile::matrix(const std::optional<Layout>& rows) {
  return detail::make_together(reader().communicator, [&] {
    const Layout row_layout = layout_for(reader(), rows, info().rows);
    const Layout column_layout =
        info().cols == info().rows ? row_layout : layout_for(reader(), {}, info().cols);
    Context host = host_for(reader());
    auto [pattern, values] = read_rows<T>(host, reader(), own_rows(reader(), row_layout));
    detail::distribute_in_place(host, row_layout, column_layout, *pattern, 0);
    return detail::make_matrix(pattern, std::move(values));
  });
}

template <class T>
Vector<T> MatrixFile::vector(const std::optional<Layout>& layout) {
  return detail::make_together(reader().communicator, [&] {
    const FileInfo& shape = info();
    if (shape.rows != 1 && shape.cols != 1) {
      reader().file.fail(shape.size_line,
                         detail::format_text("a vector has one column, but this is {} by {}",
                                             shape.rows, shape.cols));
    }
    return read_dense<T>(reader(), layout_for(reader(), layout, shape.rows * shape.cols));
  });
}

template <class T>
MultiVector<T> MatrixFile::multi_vector(const std::optional<Layout>& layout) {
  return detail::make_together(reader().communicator, [&] {
    return read_columns<T>(reader(), layout_for(reader(), layout, info().rows));
  });
}

template <class T>
MultiVector<T> MatrixFile::rhs_columns(const std::optional<Layout>& layout) {
  return detail::make_together(reader().communicator, [&] {
    if (!info().has_rhs) reader().file.fail(0, "the file holds no right-hand side");
    const Layout rows = layout_for(reader(), layout, info().rows);
    FormatReader* own = reader().rhs_reader.get();
    if (own == nullptr) {
      require_number_type<T>(reader());
      MultiVector<T> one(rows, 1);
      one[0] = static_cast<PetscReader&>(reader()).rhs<T>(rows);
      return one;
    }
    if (own->info.rows != info().rows || own->info.cols == 0) {
      own->file.fail(
          own->info.size_line,
          detail::format_text("the right-hand side is {} by {}, but the matrix has {} rows",
                              own->info.rows, own->info.cols, info().rows));
    }
    return read_columns<T>(*own, rows);
  });
}

template <class T>
Vector<T> MatrixFile::rhs(const std::optional<Layout>& layout) {
  return std::move(rhs_columns<T>(layout)[0]);
}

#define INSTANTIATE(T)                                                            \
  template SparseMatrix<T> MatrixFile::matrix(const std::optional<Layout>&);      \
  template Vector<T> MatrixFile::vector(const std::optional<Layout>&);            \
  template MultiVector<T> MatrixFile::multi_vector(const std::optional<Layout>&); \
  template MultiVector<T> MatrixFile::rhs_columns(const std::optional<Layout>&);  \
  template Vector<T> MatrixFile::rhs(const std::optional<Layout>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
