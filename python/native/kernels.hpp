#pragma once

// The module's own kernels. They are compiled for the accelerator, apart from nanobind.

#include <ferrule/linalg/sparse_matrix.hpp>

namespace native {

// Gives `a` the values of `from`, which has its shape, or returns false if their patterns differ.
template <class T>
bool take_values(ferrule::Context& ctx, const ferrule::SparseMatrix<T>& from,
                 ferrule::SparseMatrix<T>& a);

template <class T>
void take_entries(ferrule::Context& ctx, const ferrule::Diagonal<T>& from, ferrule::Diagonal<T>& d);

}  // namespace native
