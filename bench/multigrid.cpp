// CG with algebraic multigrid, to 1e-8.

#include <cstdio>
#include <ferrule/solve/solver.hpp>
#include <stdexcept>

#include "petsc_peer.hpp"

#ifdef FERRULE_WITH_CUDA
#include <ferrule/gpu.hpp>
#endif

namespace bench {
namespace {

fr::Solver<double> make_solver(const Matrix& a) {
  return fr::Solver<double>(a, {.method = fr::Method::cg, .precond = fr::Precond::amg});
}

fr::SolveResult solve_from_zero(fr::Context& ctx, fr::Solver<double>& solver, const Vector& b) {
  Vector x(b.size());
  fr::SolveResult result = solver.solve(ctx, b, x);
  ctx.synchronize();
  if (!result.converged()) throw std::runtime_error("multigrid did not converge");
  return result;
}

Vector times_ones(fr::Context& ctx, const Matrix& a) {
  Vector ones(a.rows());
  Vector b(a.rows());
  fill(ctx, ones, 1);
  a.apply(ctx, ones, b);
  return b;
}

#ifdef FERRULE_WITH_CUDA
// The pool keeps what it has taken, so this is the peak so far.
double gigabytes_taken() {
  std::size_t free = 0;
  std::size_t total = 0;
  FERRULE_CHECK(cudaMemGetInfo(&free, &total));
  return 1e-9 * static_cast<double>(total - free);
}

void time_on_gpu(fr::Context& ctx, const char* name) {
  const Vector b = times_ones(ctx, *make_matrix(ctx, name));
  fr::SolveResult result;
  std::optional<fr::Solver<double>> solver;
  std::optional<Matrix> a;
  std::vector<double> totals;
  // The first run also grows the pool and loads the kernels.
  for (int run = 0; run < 2; ++run) {
    solver.reset();
    a.reset();
    a = make_matrix(ctx, name);
    result = solve_from_zero(ctx, solver.emplace(make_solver(*a)), b);
    totals.push_back(result.setup_seconds + result.solve_seconds);
  }
  const double further = time_each({[&] { solve_from_zero(ctx, *solver, b); }})[0];
  const double peak = gigabytes_taken();
  a->set_values(ctx, a->values().clone(ctx));
  const double renewal = solve_from_zero(ctx, *solver, b).setup_seconds;
  std::printf("%-16s %5ld %10.2f %8.5f %8.5f %8.5f %8.5f %10.5f %8.1f\n", name, result.iterations,
              result.operator_complexity(), result.setup_seconds, totals[1], totals[0], further,
              renewal, peak);
}
#endif

}  // namespace

#ifdef FERRULE_WITH_CUDA
void compare_multigrid_on_gpu() {
  fr::Context ctx("cuda");
  std::printf("\nMultigrid, in seconds: %s\n", ctx.device().description().c_str());
  std::printf("%-16s %5s %10s %8s %8s %8s %8s %10s %8s\n", "matrix", "its", "complexity", "set-up",
              "+ solve", "at first", "further", "new values", "peak GB");
  for (const char* name :
       {"poisson3d:32", "diffusion3d:32", "poisson3d:64", "diffusion3d:64", "poisson3d:128",
        "diffusion3d:128", "poisson2d:2048", "poisson3d:256", "diffusion3d:256"}) {
    time_on_gpu(ctx, name);
  }
}
#endif

void compare_multigrid_on_host() {
  const std::vector<std::pair<std::string, std::string>> peers{
      {"GAMG", with_gamg},
      {"BoomerAMG", with_boomeramg},
      {"BoomerAMG, tuned", with_tuned_boomeramg}};
  fr::Context ctx("host", {.threads = 1});
  begin_table(ctx, "Multigrid's set-up and solve on one thread");
  for (const char* name : {"poisson3d:100", "diffusion3d:100"}) {
    const Matrix a = *make_matrix(ctx, name);
    const Vector b = times_ones(ctx, a);
    const PetscSolve petsc = petsc_peer(ctx, a, b);
    if (!petsc) return (void)std::puts("skipped, as this build has no PETSc");
    std::vector<Index> iterations(1 + peers.size());
    std::vector<Action> actions{[&] {
      fr::Solver<double> solver = make_solver(a.clone(ctx));
      iterations[0] = solve_from_zero(ctx, solver, b).iterations;
    }};
    for (std::size_t k = 0; k < peers.size(); ++k) {
      actions.emplace_back([&, k] { iterations[k + 1] = petsc(peers[k].second, 0); });
    }
    const std::vector<double> times = time_each(actions);
    for (std::size_t k = 0; k < peers.size(); ++k) {
      print({std::to_string(iterations[0]) + " and " + std::to_string(iterations[k + 1]) + " its",
             name, peers[k].first, times[0], times[k + 1]});
    }
  }
}

}  // namespace bench
