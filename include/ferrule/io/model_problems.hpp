#pragma once

#include <ferrule/linalg/sparse_matrix.hpp>
#include <string_view>

namespace ferrule {

/// Whether the name is that of a model problem, before any colon.
bool is_model_problem(std::string_view name);

/// The number of rows that `model_problem` would give.
Index model_problem_rows(std::string_view name);

/// Builds a test matrix on the context's device. It has M cells a side and Dirichlet boundaries.
///
/// - `poisson2d:M` has the stencil (4, −1), and `poisson3d:M` has (6, −1).
/// - `diffusion3d:M` has a seeded coefficient in each cell, log-uniform between 1 and 100, with
///   harmonic means on the faces.
///
/// Each rank builds its own rows of the layout. Collective.
template <class T>
SparseMatrix<T> model_problem(Context& ctx, std::string_view name, const Layout& layout);

/// The same in one process.
template <class T>
SparseMatrix<T> model_problem(Context& ctx, std::string_view name) {
  return model_problem<T>(ctx, name, Layout(model_problem_rows(name)));
}

}  // namespace ferrule
