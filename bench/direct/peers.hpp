#pragma once

// Other sparse direct solvers, each with its default settings.

#include <complex>
#include <string>
#include <vector>

namespace bench {

// By rows, with 32-bit indices.
template <class T>
struct PlainMatrix {
  std::vector<int> offsets;
  std::vector<int> columns;
  std::vector<T> values;

  int size() const { return static_cast<int>(offsets.size()) - 1; }
};

enum class Symmetry : unsigned char { none, indefinite, definite };

// Each analyses, factors and solves. It returns nothing if it fails, or is not for that matrix.
template <class T>
using Peer = std::vector<T> (*)(const PlainMatrix<T>& a, Symmetry symmetry,
                                const std::vector<T>& b);

template <class T>
std::vector<T> with_cholmod(const PlainMatrix<T>& a, Symmetry symmetry, const std::vector<T>& b);
template <class T>
std::vector<T> with_umfpack(const PlainMatrix<T>& a, Symmetry symmetry, const std::vector<T>& b);
template <class T>
std::vector<T> with_mumps(const PlainMatrix<T>& a, Symmetry symmetry, const std::vector<T>& b);

// The vertices in the order of METIS's nested dissection.
std::vector<int> metis_order(std::vector<int>& offsets, std::vector<int>& neighbours);

// The processor whose kernels OpenBLAS runs.
std::string blas_kernels();

}  // namespace bench
