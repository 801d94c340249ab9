#pragma once

// Rounds what a file holds to single precision, and refuses what would become zero or infinite
// there. An entry may underflow beside a larger one that does not, since rounding that one loses as
// much.

#include <cmath>
#include <ferrule/linalg/sparse_matrix.hpp>
#include <limits>

#include "report.hpp"

namespace cli {

template <class T>
constexpr bool is_single = sizeof(ferrule::Real<T>) == sizeof(float);

template <class T>
using InDouble = std::conditional_t<ferrule::is_complex<T>, ferrule::Complex<double>, double>;

inline float rounded(double value) { return static_cast<float>(value); }
inline ferrule::Complex<float> rounded(ferrule::Complex<double> value) {
  return {rounded(value.re), rounded(value.im)};
}

template <class Wide>
auto rounded(const ferrule::Vector<Wide>& values) {
  std::vector<decltype(rounded(Wide{}))> result;
  result.reserve(values.size());
  const auto wide = read(values).on_host();
  for (const Wide value : wide) result.push_back(rounded(value));
  return result;
}

inline bool fits_in_single(double largest) {
  return largest == 0 || std::isnormal(rounded(largest));
}

[[noreturn]] inline void refuse_in_single(const std::string& what, double largest) {
  using Limits = std::numeric_limits<float>;
  throw ferrule::FileError(format_text(
      "{} does not fit in single precision: its largest entry is {:.1e}, outside {:.1e} "
      "to {:.1e}; scale it, or use --precision double",
      what, largest, Limits::min(), Limits::max()));
}

template <class T>
ferrule::Vector<T> in_single(ferrule::Context& ctx, const ferrule::Vector<InDouble<T>>& b,
                             const std::string& file) {
  const double largest = norm_max(ctx, b);
  if (!fits_in_single(largest)) refuse_in_single(file + ": the right-hand side", largest);
  return {b.layout(), rounded(b)};
}

template <class T>
ferrule::SparseMatrix<T> in_single(ferrule::Context& ctx,
                                   const ferrule::SparseMatrix<InDouble<T>>& a,
                                   const std::string& file) {
  const ferrule::Layout& rows = a.row_layout();
  {
    const auto offsets = read(a.row_offsets()).on_host();
    const auto values = read(a.values()).on_host();
    for (ferrule::Index row = 0; row < rows.local_size(); ++row) {
      double largest = 0;
      for (ferrule::Index k = offsets[row]; k < offsets[row + 1]; ++k) {
        largest = std::max<double>(largest, ferrule::modulus(values[k]));
      }
      if (fits_in_single(largest)) continue;
      refuse_in_single(format_text("{}: row {} (counted from 1)", file, rows.first() + row + 1),
                       largest);
    }
  }
  return ferrule::SparseMatrix<T>::from_csr(ctx, rows, a.column_layout(), a.row_offsets(),
                                            a.global_columns(ctx),
                                            ferrule::Array<T>(rounded(a.values())));
}

}  // namespace cli
