#include <fmt/core.h>

#include <ferrule/io/files.hpp>

#include "io/market_reader.hpp"
#include "io/petsc_reader.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/pattern.hpp"

namespace ferrule {
namespace {

using detail::FormatReader;
using detail::MarketReader;
using detail::PetscReader;

std::unique_ptr<FormatReader> open(const std::string& path, const ReadOptions& options) {
  detail::InputFile file(path);
  if (PetscReader::index_width(file) != 0)
    return std::make_unique<PetscReader>(std::move(file), options);
  return std::make_unique<MarketReader>(std::move(file), options);
}

template <class T>
void require_number_type(const FormatReader& reader) {
  if (is_complex<T> || !reader.info.is_complex) return;
  reader.file.fail(0, "the file is complex, so it cannot be read into real numbers");
}

}  // namespace

void detail::require_dimensions(const InputFile& file, Index line, Index rows, Index cols) {
  if (rows >= 0 && cols >= 0 && rows <= max_dimension && cols <= max_dimension) return;
  file.fail(line, fmt::format("a matrix cannot be {} by {}; the limit for each side is {}", rows,
                              cols, max_dimension));
}

MatrixFile::MatrixFile(const std::string& path, const ReadOptions& options)
    : reader_(open(path, options)) {}

MatrixFile::MatrixFile(MatrixFile&&) noexcept = default;
MatrixFile& MatrixFile::operator=(MatrixFile&&) noexcept = default;
MatrixFile::~MatrixFile() = default;

const FileInfo& MatrixFile::info() const { return reader_->info; }

template <class T>
SparseMatrix<T> MatrixFile::matrix() {
  require_number_type<T>(*reader_);
  if (std::exchange(reader_->was_read, true))
    throw UsageError("a file's content can be read only once");
  Context host("host");
  if (auto* petsc = dynamic_cast<PetscReader*>(reader_.get())) return petsc->matrix<T>(host);
  return static_cast<MarketReader&>(*reader_).matrix<T>(host);
}

template <class T>
Vector<T> MatrixFile::vector() {
  const FileInfo& shape = info();
  if (shape.rows != 1 && shape.cols != 1) {
    reader_->file.fail(shape.size_line, fmt::format("a vector has one column, but this is {} by {}",
                                                    shape.rows, shape.cols));
  }
  const SparseMatrix<T> entries = matrix<T>();
  const auto offsets = read(entries.row_offsets()).on_host();
  const auto columns = read(entries.columns()).on_host();
  const auto values = read(entries.values()).on_host();
  std::vector<T> dense(shape.rows * shape.cols);
  for (Index row = 0; row < shape.rows; ++row) {
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k) dense[row + columns[k]] = values[k];
  }
  return Vector<T>(std::move(dense));
}

template <class T>
Vector<T> MatrixFile::rhs() {
  if (!info().has_rhs) reader_->file.fail(0, "the file holds no right-hand side");
  require_number_type<T>(*reader_);
  return static_cast<PetscReader&>(*reader_).rhs<T>();
}

#define INSTANTIATE(T)                           \
  template SparseMatrix<T> MatrixFile::matrix(); \
  template Vector<T> MatrixFile::vector();       \
  template Vector<T> MatrixFile::rhs();
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
