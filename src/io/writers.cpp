#include <strings.h>

#include <algorithm>
#include <charconv>
#include <ferrule/io/files.hpp>
#include <filesystem>

#include "io/npy_array.hpp"
#include "io/petsc_format.hpp"
#include "io/petsc_numbers.hpp"
#include "io/shared_output.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule {
namespace {

bool has_ending(const std::string& path, std::string_view ending) {
  return path.size() >= ending.size() &&
         strncasecmp(&path[path.size() - ending.size()], ending.data(), ending.size()) == 0;
}

// Writes indices and values as text or in PETSc's or NumPy's form, as the path asks.
class NumberWriter {
 public:
  NumberWriter(const Layout& layout, const std::string& path, bool wide_indices)
      : path_(path),
        is_petsc_(has_ending(path, ".petsc") || has_ending(path, ".petsc.gz")),
        wide_indices_(wide_indices),
        file_(detail::group_of(layout), path, has_ending(path, ".gz")) {}

  bool is_petsc() const { return is_petsc_; }

  // The header of a dense array, which goes by columns.
  template <class T>
  void array_header(Index rows, Index cols) {
    is_npy_ = has_ending(path_, ".npy") || has_ending(path_, ".npy.gz");
    if (!is_npy_) return header<T>("array", 0, {rows, cols});
    if (file_.is_writer()) buffer_ += detail::npy_header(is_complex<T>, sizeof(T), rows, cols);
  }

  // An object's first lines, which one rank writes for all.
  template <class T>
  void header(const char* format, Index petsc_id, std::initializer_list<Index> sizes) {
    if (!file_.is_writer()) return;
    if (is_petsc_) {
      indices({petsc_id});
    } else {
      buffer_ += std::string("%%MatrixMarket matrix ") + format +
                 (is_complex<T> ? " complex" : " real") + " general\n";
    }
    indices(sizes);
    end_line();
  }

  void indices(std::initializer_list<Index> list) {
    for (const Index index : list) {
      if (is_petsc_ && !wide_indices_) {
        append(static_cast<std::int32_t>(index));
      } else {
        append(index);
      }
    }
  }

  void index_line(Index index) {
    indices({index});
    end_line();
  }

  template <class T>
  void value(T number) {
    if (!is_finite(number)) throw FileError(path_ + ": cannot write a value that is not finite");
    append(real(number));
    if constexpr (is_complex<T>) append(imag(number));
    end_line();
  }

  void end_line() {
    // With a last line, it still fits one block.
    constexpr std::size_t buffer_size = detail::SharedOutput::block_size - 256;
    if (!is_petsc_ && !is_npy_) buffer_.back() = '\n';
    if (buffer_.size() < buffer_size) return;
    file_.write(buffer_);
    buffer_.clear();
  }

  // What follows comes after all that any rank has written so far.
  void end_section() {
    file_.write(buffer_);
    buffer_.clear();
    file_.end_section();
  }

  // A section of values. A reader judges a PETSc file's number type by the first such.
  template <class T>
  void values(const Array<T>& numbers) {
    if (is_petsc_ && sizeof(T) > 4 && !evidence_) {
      evidence_.emplace(sizeof(T));
      file_.observe_section([this](std::string_view bytes) { evidence_->add(bytes); });
    }
    for (const T& number : read(numbers).on_host()) value(number);
    end_section();
  }

  template <class T>
  void commit() {
    // Doubles stay as PETSc itself writes them, unless they would be misread.
    if (file_.is_writer() && evidence_ &&
        (std::is_same_v<T, Complex<float>> || evidence_->is_complex() != is_complex<T>)) {
      indices({detail::petsc_index_set_id, 2, detail::type_note_tag, is_complex<T> ? 1 : 0});
      file_.write(buffer_);
    }
    file_.commit();
  }

 private:
  template <class Value>
  void append(Value number) {
    if (is_petsc_) {
      detail::append_big_endian(buffer_, number);
      return;
    }
    if (is_npy_) {
      buffer_.append(reinterpret_cast<const char*>(&number), sizeof number);
      return;
    }
    // The shortest text that reads back to the same bits.
    char text[32];
    buffer_.append(text, std::to_chars(text, text + sizeof text, number).ptr);
    buffer_ += ' ';
  }

  std::string path_;
  bool is_petsc_;
  bool is_npy_ = false;
  bool wide_indices_;
  detail::SharedOutput file_;
  std::string buffer_;
  std::optional<detail::NumberEvidence> evidence_;
};

template <class T>
void put_vector(NumberWriter& out, const Vector<T>& x) {
  const Index size = x.layout().global_size();
  if (out.is_petsc()) {
    out.header<T>("", detail::petsc_vector_id, {size});
  } else {
    out.array_header<T>(size, 1);
  }
  out.end_section();
  out.values<T>(x);
}

// PETSc's matrices go by rows, and Matrix Market's arrays by columns.
template <class T>
void put_columns(NumberWriter& out, const MultiVector<T>& x) {
  if (!out.is_petsc()) {
    out.array_header<T>(x.rows(), x.cols());
    out.end_section();
    for (Index k = 0; k < x.cols(); ++k) out.values<T>(x[k]);
    return;
  }
  const Index rows = x.layout().local_size();
  out.header<T>("", detail::petsc_matrix_id, {x.rows(), x.cols(), x.rows() * x.cols()});
  for (Index row = 0; row < rows; ++row) out.index_line(x.cols());
  out.end_section();
  for (Index entry = 0; entry < rows * x.cols(); ++entry) out.index_line(entry % x.cols());
  out.end_section();
  std::vector<T> by_rows(rows * x.cols());
  for (Index k = 0; k < x.cols(); ++k) {
    const auto column = read(x[k]).on_host();
    for (Index row = 0; row < rows; ++row) by_rows[row * x.cols() + k] = column[row];
  }
  out.values<T>(Array<T>(std::move(by_rows)));
}

template <class T>
void put_matrix(NumberWriter& out, const SparseMatrix<T>& a) {
  const detail::Pattern& pattern = *detail::sparse_of(a).pattern();
  const auto offsets = read(pattern.offsets).on_host();
  const auto columns = read(pattern.columns).on_host();
  const auto global = [&](Index column) {
    return pattern.distribution ? pattern.distribution->numbering().global(column) : column;
  };
  out.header<T>("coordinate", detail::petsc_matrix_id, {a.rows(), a.cols(), a.nnz()});
  if (out.is_petsc()) {
    for (Index row = 0; row < pattern.rows; ++row) out.index_line(offsets[row + 1] - offsets[row]);
    out.end_section();
    for (const Index column : columns) out.index_line(global(column));
    out.end_section();
    out.values<T>(a.values());
  } else {
    const auto values = read(a.values()).on_host();
    for (Index row = 0; row < pattern.rows; ++row) {
      for (Index k = offsets[row]; k < offsets[row + 1]; ++k) {
        out.indices({a.row_layout().first() + row + 1, global(columns[k]) + 1});
        out.value(values[k]);
      }
    }
    out.end_section();
  }
}

template <class T>
void write_objects(const std::string& path, const SparseMatrix<T>& a, const Vector<T>* rhs,
                   const WriteOptions& options) {
  a.row_layout().communicator().together([&] {
    NumberWriter out(
        a.row_layout(), path,
        options.petsc_64_bit_indices || std::max({a.rows(), a.cols(), a.nnz()}) > INT32_MAX);
    if (rhs != nullptr && !out.is_petsc()) {
      throw FileError(path + ": only a .petsc file can hold a right-hand side after its matrix");
    }
    put_matrix(out, a);
    if (rhs != nullptr) put_vector(out, *rhs);
    out.commit<T>();
  });
}

}  // namespace

void detail::require_writable(const std::string& path) {
  // Opening a named pipe would wait for its reader, and closing it would end the reader's input.
  std::error_code error;
  if (!std::filesystem::is_fifo(path, error)) const OutputFile trial(path, false);
}

template <class T>
void write_matrix(const std::string& path, const SparseMatrix<T>& a, const WriteOptions& options) {
  write_objects<T>(path, a, nullptr, options);
}

template <class T>
void write_system(const std::string& path, const SparseMatrix<T>& a, const Vector<T>& rhs,
                  const WriteOptions& options) {
  detail::require_layout("write_system: the right-hand side", a.row_layout(), rhs.layout());
  write_objects(path, a, &rhs, options);
}

template <class T>
void write_vector(const std::string& path, const Vector<T>& x, const WriteOptions& options) {
  const Layout layout = x.layout();
  layout.communicator().together([&] {
    NumberWriter out(layout, path,
                     options.petsc_64_bit_indices || layout.global_size() > INT32_MAX);
    put_vector(out, x);
    out.commit<T>();
  });
}

template <class T>
void write_columns(const std::string& path, const MultiVector<T>& x, const WriteOptions& options) {
  if (x.cols() == 1) return write_vector(path, x[0], options);
  x.layout().communicator().together([&] {
    for (Index k = 0; k < x.cols(); ++k)
      detail::require_layout("write_vector: a column", x.layout(), x[k].layout());
    NumberWriter out(x.layout(), path,
                     options.petsc_64_bit_indices || x.rows() * x.cols() > INT32_MAX);
    put_columns(out, x);
    out.commit<T>();
  });
}

#define INSTANTIATE(T)                                                                         \
  template void write_matrix(const std::string&, const SparseMatrix<T>&, const WriteOptions&); \
  template void write_system(const std::string&, const SparseMatrix<T>&, const Vector<T>&,     \
                             const WriteOptions&);                                             \
  template void write_columns(const std::string&, const MultiVector<T>&, const WriteOptions&); \
  template void write_vector(const std::string&, const Vector<T>&, const WriteOptions&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
