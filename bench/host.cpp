#include <omp.h>

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/Sparse>
#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/solve/solver.hpp>

#include "matrices.hpp"
#include "petsc_peer.hpp"

namespace bench {
namespace {

void compare_adot(fr::Context& ctx, Index n, int threads) {
  const Vector x = random_vector(n, 1);
  const Vector y = random_vector(n, 2);
  const fr::Diagonal<double> d(random_vector(n, 3));
  const auto x_guard = read(x).on_host();
  const auto y_guard = read(y).on_host();
  const auto w_guard = read(d.entries()).on_host();
  double ours = 0;
  double theirs = 0;
  const auto simd = [&, a = x_guard.data(), b = y_guard.data(), w = w_guard.data()] {
    double total = 0;
#pragma omp parallel for simd reduction(+ : total) \
    num_threads(threads) if (parallel : threads > 1 && n > 30'000)
    for (Index i = 0; i < n; ++i) total += b[i] * w[i] * a[i];
    theirs = total;
  };
  const auto times = time_each({[&] { ours = adot(ctx, d, x, y); }, simd});
  require_agreement("adot", ours, theirs, 1e-10);
  print({"adot", std::to_string(n), "omp simd", times[0], times[1], 24.0 * static_cast<double>(n)});
}

void compare_solve(fr::Context& ctx, const std::string& name, int threads) {
  const std::optional<Matrix> found = make_matrix(ctx, name);
  if (!found) return;
  const Matrix& a = *found;
  Vector b(a.rows());
  a.apply(ctx, random_vector(a.rows(), 1), b);
  const auto offsets = narrow_offsets(a);
  const auto columns = a.columns().to_host();
  const auto values = a.values().to_host();
  const auto right_side = b.to_host();
  // Eigen's products use threads only for a whole matrix stored by rows.
  using EigenMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  const EigenMatrix matrix = Eigen::Map<const EigenMatrix>(
      a.rows(), a.cols(), a.nnz(), offsets.data(), columns.data(), values.data());
  Eigen::setNbThreads(threads);
  Index ours = 0;
  Index theirs = 0;
  const auto with_ferrule = [&] {
    Vector x(a.rows());
    ours =
        solve(ctx, a.clone(ctx), b, x, {.method = fr::Method::cg, .precond = fr::Precond::jacobi})
            .iterations;
  };
  const auto with_eigen = [&] {
    Eigen::ConjugateGradient<EigenMatrix, Eigen::Lower | Eigen::Upper> solver(matrix);
    solver.setTolerance(1e-8);
    const Eigen::VectorXd x =
        solver.solve(Eigen::Map<const Eigen::VectorXd>(right_side.data(), a.rows()));
    theirs = solver.iterations() + 1;
  };
  std::vector<Action> actions{with_ferrule, with_eigen};
  Index by_petsc = 0;
  if (const PetscSolve petsc = threads == 1 ? petsc_peer(ctx, a, b) : nullptr) {
    actions.emplace_back([&by_petsc, petsc] { by_petsc = petsc("-pc_type jacobi", 0); });
  }
  const auto times = time_each(actions);
  for (std::size_t k = 1; k < times.size(); ++k) {
    require_agreement(name, static_cast<double>(ours),
                      static_cast<double>(k == 1 ? theirs : by_petsc), 0.05);
    print({"solve, " + std::to_string(ours) + " its", name, k == 1 ? "Eigen" : "PETSc", times[0],
           times[k]});
  }
}

void compare_with(int threads) {
  fr::Context ctx("host", {.threads = threads});
  begin_table(ctx, "Using " + std::to_string(threads) + " of the host's threads");
  for (Index n = 1000; n <= 100'000'000; n *= 10) compare_adot(ctx, n, threads);
  for (const char* name : {"bcsstk18", "rough-grid", "diffusion3d:64", "diffusion3d:128"})
    compare_solve(ctx, name, threads);
}

}  // namespace

void compare_one_core() { compare_with(1); }

void compare_all_cores() { compare_with(omp_get_max_threads()); }

void compare_crowded_cores() {
  fr::Context usual("host");
  fr::Context crowded("host", {.threads = 4 * omp_get_max_threads()});
  begin_table(usual, "Four threads for each core, against one");
  for (const char* name : {"diffusion3d:32", "diffusion3d:64"}) {
    const Matrix a = *make_matrix(usual, name);
    const Vector b = random_vector(a.rows(), 1);
    const auto solve_on = [&](fr::Context& ctx) -> Action {
      return [&] {
        Vector x(a.rows());
        (void)solve(ctx, a, b, x, {.method = fr::Method::cg, .precond = fr::Precond::jacobi});
      };
    };
    const auto times = time_each({solve_on(crowded), solve_on(usual)});
    print({"solve", name, "itself", times[0], times[1]});
  }
}

}  // namespace bench
