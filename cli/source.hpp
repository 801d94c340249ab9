#pragma once

#include <ferrule/io/files.hpp>
#include <ferrule/io/model_problems.hpp>
#include <optional>

#include "commands.hpp"
#include "report.hpp"
#include "single_precision.hpp"

namespace cli {

// What a MATRIX or --rhs argument names: a file, which it opens, or a model problem.
class Source {
 public:
  Source(const std::string& name, const Arguments& arguments);

  const std::string& name() const { return name_; }
  // Null for a model problem.
  ferrule::MatrixFile* file() { return file_ ? &*file_ : nullptr; }
  bool is_complex() const {
    return file_ && (file_->info().is_complex || file_->info().is_rhs_complex);
  }
  bool has_rhs() const { return file_ && file_->info().has_rhs; }
  std::string format() const { return file_ ? file_->info().format : "model problem"; }

  // Throws `FileError` about the file's size.
  [[noreturn]] void refuse_size(const std::string& cause) const;

  ferrule::Index rows() const {
    return file_ ? file_->info().rows : ferrule::model_problem_rows(name_);
  }

  template <class T>
  ferrule::SparseMatrix<T> matrix(ferrule::Context& ctx) {
    return matrix<T>(ctx, ferrule::Layout(rows()));
  }

  template <class T>
  ferrule::SparseMatrix<T> matrix(ferrule::Context& ctx, const ferrule::Layout& layout) {
    if constexpr (is_single<T>) {
      if (file_) return in_single<T>(ctx, matrix<InDouble<T>>(ctx, layout), name_);
    }
    auto a = file_ ? file_->matrix<T>(layout) : ferrule::model_problem<T>(ctx, name_, layout);
    status_.clear();
    return a;
  }

  // The vector that follows the file's matrix, or else its one column.
  template <class T>
  ferrule::Vector<T> rhs(ferrule::Context& ctx, const ferrule::Layout& layout) {
    if constexpr (is_single<T>) {
      return in_single<T>(ctx, rhs<InDouble<T>>(ctx, layout), name_);
    } else {
      return has_rhs() ? file_->rhs<T>(layout) : file_->vector<T>(layout);
    }
  }

  // Likewise for several.
  template <class T>
  ferrule::MultiVector<T> columns(ferrule::Context& ctx, const ferrule::Layout& layout) {
    if constexpr (is_single<T>) {
      const auto in_double = columns<InDouble<T>>(ctx, layout);
      ferrule::MultiVector<T> narrowed(layout, in_double.cols());
      for (ferrule::Index k = 0; k < narrowed.cols(); ++k)
        narrowed[k] = in_single<T>(ctx, in_double[k], name_);
      return narrowed;
    } else {
      return has_rhs() ? file_->rhs_columns<T>(layout) : file_->multi_vector<T>(layout);
    }
  }

 private:
  std::string name_;
  StatusLine status_;
  std::optional<ferrule::MatrixFile> file_;
};

// Opens the file that an option names, if it was given.
void open_file(std::optional<Source>& source, const char* option, const std::string& name,
               const Arguments& arguments);

// Returns run(T{}) for the number type.
template <class Run>
ExitStatus with_number_type(bool is_complex, bool in_floats, const Run& run) {
  using ferrule::Complex;
  if (is_complex) return in_floats ? run(Complex<float>{}) : run(Complex<double>{});
  return in_floats ? run(float{}) : run(double{});
}

}  // namespace cli
