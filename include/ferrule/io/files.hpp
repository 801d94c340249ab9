#pragma once

#include <ferrule/linalg/sparse_matrix.hpp>
#include <functional>
#include <string>

// Matrix Market, PETSc, Harwell-Boeing, NumPy and SciPy files, which may be compressed or in an
// archive. A file's content says which it is. Every fault is a `FileError` that names the file, and
// for text the line.

namespace ferrule {

namespace detail {
class FormatReader;

// Throws the `FileError` that opening the path for writing would, and changes nothing.
void require_writable(const std::string& path);
}  // namespace detail

/// A PETSc file does not say whether eight bytes are a double or a complex float, nor whether
/// sixteen are a complex double or a `__float128`.
enum class PetscNumbers : std::uint8_t { automatic, real, complex };

/// New fields are only ever appended.
struct ReadOptions {
  /// `automatic` judges from the file.
  PetscNumbers petsc_numbers = PetscNumbers::automatic;
  /// Receives the share of a text file that has been read, every few megabytes.
  std::function<void(double)> progress{};
  /// The ranks that open the file together. Each keeps only its own rows, and all calls are
  /// collective.
  Communicator communicator{};
};

/// What a file says before its entries.
struct FileInfo {
  std::string format;  ///< In words.
  Index rows = 0;
  Index cols = 0;
  bool is_complex = false;
  bool has_rhs = false;  ///< A right-hand side comes with the matrix.
  /// The line that gives the size, or zero in a binary file.
  Index size_line = 0;
  /// Empty, unless the file could also be read in another way.
  std::string warning;
  /// An archive's may be, though its matrix is not.
  bool is_rhs_complex = false;
};

/// An open file, for a program that looks before it chooses a number type. Its content can be read
/// once. A real file can be read into complex numbers, but not the reverse.
class MatrixFile {
 public:
  explicit MatrixFile(const std::string& path, const ReadOptions& options = {});
  MatrixFile(MatrixFile&&) noexcept;
  MatrixFile& operator=(MatrixFile&&) noexcept;
  ~MatrixFile();

  /// What the file says before its entries.
  const FileInfo& info() const;

  // Without a layout, the rows are split evenly.

  /// A square matrix's columns get the rows' layout, and another's an even one.
  template <class T>
  SparseMatrix<T> matrix(const std::optional<Layout>& rows = {});
  /// The file must have one column or one row.
  template <class T>
  Vector<T> vector(const std::optional<Layout>& layout = {});
  /// The file's columns, of which there are at most 65,536.
  template <class T>
  MultiVector<T> multi_vector(const std::optional<Layout>& layout = {});
  /// The right-hand sides that come with the matrix: in the file, or in its archive's NAME_b.
  template <class T>
  MultiVector<T> rhs_columns(const std::optional<Layout>& layout = {});
  /// The first of them.
  template <class T>
  Vector<T> rhs(const std::optional<Layout>& layout = {});

 private:
  detail::FormatReader& reader() const;

  std::unique_ptr<detail::FormatReader> reader_;
};

/// Opens a file and reads its matrix.
template <class T>
SparseMatrix<T> read_matrix(const std::string& path, const ReadOptions& options = {}) {
  return MatrixFile(path, options).matrix<T>();
}

/// Opens a file and reads its vector.
template <class T>
Vector<T> read_vector(const std::string& path, const ReadOptions& options = {}) {
  return MatrixFile(path, options).vector<T>();
}

/// New fields are only ever appended.
struct WriteOptions {
  /// For a PETSc built with 64-bit indices. A matrix that needs them gets them anyway.
  bool petsc_64_bit_indices = false;
};

// A path that ends in `.petsc` gets PETSc's format, one of vectors that ends in `.npy` NumPy's, and
// any other Matrix Market; a further `.gz` compresses it. The file reads back to the same bits, and
// appears whole or not at all. On a layout each call is collective, and rank 0 writes.

/// Writes every stored entry.
template <class T>
void write_matrix(const std::string& path, const SparseMatrix<T>& a,
                  const WriteOptions& options = {});

/// Also writes a right-hand side, which only PETSc's format can hold.
template <class T>
void write_system(const std::string& path, const SparseMatrix<T>& a, const Vector<T>& rhs,
                  const WriteOptions& options = {});

/// Writes one column.
template <class T>
void write_vector(const std::string& path, const Vector<T>& x, const WriteOptions& options = {});

/// Writes several columns. In PETSc's format, more than one make a dense matrix.
template <class T>
void write_columns(const std::string& path, const MultiVector<T>& x,
                   const WriteOptions& options = {});

}  // namespace ferrule
