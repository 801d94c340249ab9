// Newton's method for −Δu + u³ = f. Multigrid is set up once and lags behind the Jacobian, until
// the iterations that this costs outweigh a refresh.

#include <cstdio>
#include <ferrule/ferrule.hpp>

namespace fr = ferrule;
using fr::Index;
using fr::Span;

int main() {
  fr::Context ctx;
  const Index side = 96;
  const double h_squared = 1.0 / (side * side);
  const double source = 2e4;
  const auto laplacian = fr::model_problem<double>(ctx, "poisson2d:" + std::to_string(side));
  const Index n = laplacian.rows();
  fr::Vector<double> u(n), defect(n), step(n), values(laplacian.nnz());

  fr::SparseMatrix<double> jacobian = laplacian.clone(ctx);
  fr::Preconditioner<double> m = fr::amg(ctx, jacobian);
  fr::Solver<double> solver(jacobian, m, {.rtol = 1e-4});

  Index fresh_iterations = 0;  // of the first solve after a set-up
  Index iterations = 0;
  int set_ups = 1;
  double first_norm = 0;
  for (int k = 0; k < 30; ++k) {
    laplacian.apply(ctx, u, defect);
    fr::for_each(
        ctx, n, fr::read(laplacian.row_offsets()), fr::read(laplacian.columns()),
        fr::read(laplacian.values()), fr::read(u), fr::update(defect), fr::write(values),
        FERRULE_LAMBDA(Index i, Span<const Index> offsets, Span<const std::int32_t> columns,
                       Span<const double> linear, Span<const double> at, Span<double> rest,
                       Span<double> slopes) {
          rest[i] += h_squared * (at[i] * at[i] * at[i] - source);
          for (Index e = offsets[i]; e < offsets[i + 1]; ++e)
            slopes[e] = linear[e] + (columns[e] == i ? 3 * h_squared * at[i] * at[i] : 0);
        });
    const double norm = fr::norm2(ctx, defect);
    if (k == 0) first_norm = norm;
    if (norm <= 1e-10 * first_norm) {
      std::printf("converged in %d steps, with %d set-ups\n", k, set_ups);
      return set_ups < k ? 0 : 1;
    }

    jacobian.set_values(ctx, values);  // the solver sees this, and m does not
    const bool refreshes = iterations > 3 * fresh_iterations;
    if (refreshes) m.refresh(ctx);
    set_ups += refreshes ? 1 : 0;

    fr::fill(ctx, step, 0);
    const fr::SolveResult result = solver.solve(ctx, defect, step);
    if (!result.converged()) break;
    iterations = result.iterations;
    if (refreshes || k == 0) fresh_iterations = iterations;
    std::printf("step %2d: defect %.2e, %2d iterations%s\n", k, norm, static_cast<int>(iterations),
                refreshes ? ", after a refresh" : "");
    fr::axpy(ctx, -1, step, u);
  }
  std::puts("Newton's method did not converge");
  return 1;
}
