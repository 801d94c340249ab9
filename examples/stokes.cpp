// Stokes flow on a staggered grid, with a block preconditioner made of public parts.

#include <cstdio>
#include <ferrule/ferrule.hpp>

namespace fr = ferrule;
using fr::Index;

// K = [F Bᵀ; B 0]. Each cell has a velocity on its right and its upper face, and a pressure.
fr::SparseMatrix<double> assemble(fr::Context& ctx, Index side) {
  const Index cells = side * side;
  std::vector<Index> rows, columns;
  std::vector<double> values;
  const auto couple = [&](Index i, Index j, double value) {  // at (i, j) and at (j, i)
    rows.insert(rows.end(), {i, j});
    columns.insert(columns.end(), {j, i});
    values.insert(values.end(), {value, value});
  };
  for (Index face = 0; face < 2 * cells; ++face) {
    const Index cell = face % cells, across = face < cells ? 1 : side;
    couple(face, face, 2);
    if (cell % side > 0) couple(face, face - 1, -1);
    if (cell >= side) couple(face, face - side, -1);
    couple(face, 2 * cells + cell, -1);
    if (cell / across % side + 1 < side) couple(face, 2 * cells + cell + across, 1);
  }
  return fr::SparseMatrix<double>::from_triplets(ctx, 3 * cells, 3 * cells, fr::Array(rows),
                                                 fr::Array(columns), fr::Array(values));
}

int main() {
  fr::Context ctx;
  const Index side = 64, faces = 2 * side * side;
  const fr::SparseMatrix<double> k = assemble(ctx, side);

  // Multigrid for the velocity. The pressure's Schur complement is close to the identity.
  const fr::IndexSet velocity(ctx, k.row_layout(), {0, faces});
  const fr::IndexSet pressure(ctx, k.row_layout(), {faces, k.rows()});
  const auto u = fr::restriction<double>(velocity), p = fr::restriction<double>(pressure);
  const auto m =
      adjoint(u) * fr::amg(ctx, submatrix(ctx, k, velocity, velocity)) * u + adjoint(p) * p;

  // The solver sees that m is Hermitian, and takes MINRES.
  fr::Vector<double> b(k.rows()), x(k.rows()), y(k.rows());
  for (Index row = 0; row < side; ++row) fr::update(b).on_host()[side * side / 2 + row] = 1;
  const fr::SolveResult result = fr::solve(ctx, k, m, b, x);

  // The same iterations with no wait for the host, as one graph.
  const int count = static_cast<int>(result.iterations);
  const auto run = fr::iterate(k, m, {.method = result.method, .iterations = count});
  fr::Graph graph([&](fr::Context& target) { run.apply(target, b, y); });
  for (int replay = 0; replay < 2; ++replay) graph.replay(ctx);
  const bool agrees = x.to_host() == y.to_host();
  std::printf("%s: %s in %d iterations; the graph %s\n", to_string(result.method),
              to_string(result.reason), count, agrees ? "gives the same bits" : "DIFFERS");
  return result.converged() && result.method == fr::Method::minres && count < 100 && agrees ? 0 : 1;
}
