#pragma once

#include <ferrule/linalg/sparse_matrix.hpp>
#include <optional>

#include "harness.hpp"

namespace bench {

using Matrix = fr::SparseMatrix<double>;

// A model problem, a public matrix by name, or one of these, each with over 2·10⁷ entries:
// - `blocks`: a 27-point grid with three unknowns at a node, positive definite;
// - `mesh`: random points in a cube, each coupled to those nearby and numbered in a sweep, positive
//   definite;
// - `shuffled-mesh`: the same, numbered at random;
// - `power-law`: Pareto row lengths and uniformly random columns.
// Or one of these smaller ones:
// - `random-columns`: 14,000 rows of about 132 entries, like that of the NAS CG benchmark's class
// A;
// - `rough-grid`: a 600² grid with random coefficients.
// It is empty, and says so, if a public matrix is absent.
std::optional<Matrix> make_matrix(fr::Context& ctx, const std::string& name);

std::string data_folder();

Vector inverse_diagonal(fr::Context& ctx, const Matrix& a);
// For peers with 32-bit indices.
std::vector<std::int32_t> narrow_offsets(const Matrix& a);

}  // namespace bench
