#pragma once

// Oracles for linear algebra, in the standard library's long double arithmetic.

#include <complex>
#include <ferrule/linalg/sparse_matrix.hpp>
#include <typeinfo>

#include "support.hpp"

namespace support {

using Exact = std::complex<long double>;

template <class T>
Exact exact(T x) {
  return {fr::real(x), fr::imag(x)};
}

template <class T>
inline constexpr long double epsilon = std::numeric_limits<fr::Real<T>>::epsilon();

// For a real type, it drops the imaginary part.
template <class T>
T number(double real, [[maybe_unused]] double imaginary = 0) {
  using R = fr::Real<T>;
  if constexpr (fr::is_complex<T>) {
    return {static_cast<R>(real), static_cast<R>(imaginary)};
  } else {
    return static_cast<R>(real);
  }
}

template <class T>
std::vector<T> random_numbers(Index count, unsigned seed) {
  const std::vector<double> parts = random_values(2 * count, seed);
  std::vector<T> numbers(count);
  for (Index i = 0; i < count; ++i) numbers[i] = number<T>(parts[2 * i], parts[2 * i + 1]);
  return numbers;
}

// Calls check(T{}) for each number type.
template <class Check>
void for_each_number(const Check& check) {
  const auto traced = [&](const char* name, auto zero) {
    SCOPED_TRACE(name);
    check(zero);
  };
  traced("double", double{});
  traced("float", float{});
  traced("complex double", fr::Complex<double>{});
  traced("complex float", fr::Complex<float>{});
}

template <class T>
struct Triplets {
  Index rows = 0;
  Index cols = 0;
  std::vector<Index> row{};
  std::vector<Index> column{};
  std::vector<T> value{};

  void add(Index i, Index j, T entry) {
    row.push_back(i);
    column.push_back(j);
    value.push_back(entry);
  }

  fr::SparseMatrix<T> matrix(fr::Context& ctx) const {
    return fr::SparseMatrix<T>::from_triplets(ctx, rows, cols, fr::Array<Index>(row),
                                              fr::Array<Index>(column), fr::Array<T>(value));
  }
};

// Calls visit(row, column, value) for each stored entry.
template <class T, class Visit>
void for_each_entry(const fr::SparseMatrix<T>& a, const Visit& visit) {
  const auto offsets = a.row_offsets().to_host();
  const auto columns = a.columns().to_host();
  const auto values = a.values().to_host();
  for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k)
      visit(static_cast<Index>(row), Index{columns[k]}, values[k]);
  }
}

template <class T>
long double relative_residual(const fr::SparseMatrix<T>& a, const fr::Vector<T>& b,
                              const fr::Vector<T>& x) {
  const std::vector<T> solution = x.to_host();
  std::vector<Exact> r;
  long double b_squared = 0;
  for (const T entry : b.to_host()) b_squared += std::norm(r.emplace_back(exact(entry)));
  for_each_entry(a, [&](Index i, Index j, T value) { r[i] -= exact(value) * exact(solution[j]); });
  long double r_squared = 0;
  for (const Exact entry : r) r_squared += std::norm(entry);
  return std::sqrt(r_squared / b_squared);
}

template <class T>
fr::Vector<T> times_ones(fr::Context& ctx, const fr::Operator<T>& a) {
  fr::Vector<T> b(a.rows());
  a.apply(ctx, fr::Vector<T>(std::vector<T>(a.cols(), T{1})), b);
  return b;
}

}  // namespace support
