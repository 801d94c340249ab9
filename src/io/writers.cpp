#include <strings.h>

#include <charconv>
#include <ferrule/io/files.hpp>

#include "io/petsc_format.hpp"
#include "linalg/number_types.hpp"
#include "runtime/output_file.hpp"

namespace ferrule {
namespace {

bool has_ending(const std::string& path, std::string_view ending) {
  return path.size() >= ending.size() &&
         strncasecmp(&path[path.size() - ending.size()], ending.data(), ending.size()) == 0;
}

// Writes indices and values as text or in PETSc's form, as the path asks.
class NumberWriter {
 public:
  NumberWriter(const std::string& path, bool wide_indices)
      : path_(path),
        is_petsc_(has_ending(path, ".petsc") || has_ending(path, ".petsc.gz")),
        wide_indices_(wide_indices),
        file_(path, has_ending(path, ".gz")) {}

  bool is_petsc() const { return is_petsc_; }

  template <class T>
  void banner(const char* format) {
    buffer_ += std::string("%%MatrixMarket matrix ") + format +
               (is_complex<T> ? " complex" : " real") + " general\n";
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

  template <class T>
  void value(T number) {
    if (!is_finite(number)) throw FileError(path_ + ": cannot write a value that is not finite");
    append(real(number));
    if constexpr (is_complex<T>) append(imag(number));
    end_line();
  }

  void end_line() {
    constexpr std::size_t buffer_size = std::size_t{1} << 20;
    if (!is_petsc_) buffer_.back() = '\n';
    if (buffer_.size() < buffer_size) return;
    file_.write(buffer_);
    buffer_.clear();
  }

  void commit() {
    file_.write(buffer_);
    file_.commit();
  }

 private:
  template <class Value>
  void append(Value number) {
    if (is_petsc_) {
      detail::append_big_endian(buffer_, number);
      return;
    }
    // The shortest text that reads back to the same bits.
    char text[32];
    buffer_.append(text, std::to_chars(text, text + sizeof text, number).ptr);
    buffer_ += ' ';
  }

  std::string path_;
  bool is_petsc_;
  bool wide_indices_;
  detail::OutputFile file_;
  std::string buffer_;
};

template <class T>
void put_vector(NumberWriter& out, const Vector<T>& x) {
  if (out.is_petsc()) {
    out.indices({detail::petsc_vector_id, x.size()});
  } else {
    out.banner<T>("array");
    out.indices({x.size(), 1});
  }
  out.end_line();
  for (const T& value : read(x).on_host()) out.value(value);
}

template <class T>
void put_matrix(NumberWriter& out, const SparseMatrix<T>& a) {
  const auto offsets = read(a.row_offsets()).on_host();
  const auto columns = read(a.columns()).on_host();
  const auto values = read(a.values()).on_host();
  const Index rows = a.rows();
  if (out.is_petsc()) {
    out.indices({detail::petsc_matrix_id, rows, a.cols(), a.nnz()});
    const auto put_index = [&](Index index) {
      out.indices({index});
      out.end_line();
    };
    for (Index row = 0; row < rows; ++row) put_index(offsets[row + 1] - offsets[row]);
    for (const Index column : columns) put_index(column);
    for (const T& value : values) out.value(value);
    return;
  }
  out.banner<T>("coordinate");
  out.indices({rows, a.cols(), a.nnz()});
  out.end_line();
  for (Index row = 0; row < rows; ++row) {
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k) {
      out.indices({row + 1, Index{columns[k]} + 1});
      out.value(values[k]);
    }
  }
}

template <class T>
void write_objects(const std::string& path, const SparseMatrix<T>& a, const Vector<T>* rhs,
                   const WriteOptions& options) {
  NumberWriter out(path, options.petsc_64_bit_indices || a.nnz() > INT32_MAX);
  if (rhs != nullptr && !out.is_petsc()) {
    throw FileError(path + ": only a .petsc file can hold a right-hand side after its matrix");
  }
  put_matrix(out, a);
  if (rhs != nullptr) put_vector(out, *rhs);
  out.commit();
}

}  // namespace

template <class T>
void write_matrix(const std::string& path, const SparseMatrix<T>& a, const WriteOptions& options) {
  write_objects<T>(path, a, nullptr, options);
}

template <class T>
void write_system(const std::string& path, const SparseMatrix<T>& a, const Vector<T>& rhs,
                  const WriteOptions& options) {
  detail::require_size("write_system: the right-hand side", a.rows(), rhs.size());
  write_objects(path, a, &rhs, options);
}

template <class T>
void write_vector(const std::string& path, const Vector<T>& x, const WriteOptions& options) {
  NumberWriter out(path, options.petsc_64_bit_indices || x.size() > INT32_MAX);
  put_vector(out, x);
  out.commit();
}

#define INSTANTIATE(T)                                                                         \
  template void write_matrix(const std::string&, const SparseMatrix<T>&, const WriteOptions&); \
  template void write_system(const std::string&, const SparseMatrix<T>&, const Vector<T>&,     \
                             const WriteOptions&);                                             \
  template void write_vector(const std::string&, const Vector<T>&, const WriteOptions&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
