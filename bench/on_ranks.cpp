// ferrule_bench_on_ranks MATRIX DEVICE [petsc] runs under MPI's launcher for the group `ranks`. It
// prints the seconds of a Jacobi CG iteration, PETSc's or zero, the residual, and the largest peak
// memory of a rank in bytes.

#include <sys/resource.h>

#include <algorithm>
#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <ferrule/mpi.hpp>

#include "petsc_peer.hpp"

namespace {

using namespace bench;

constexpr Index iterations = 60;

// Every rank must take as many turns, so their number is fixed.
double seconds_per_iteration(const Action& solve) {
  std::vector<double> times;
  for (int turn = 0; turn < 3; ++turn) {
    MPI_Barrier(MPI_COMM_WORLD);
    times.push_back(seconds_of(solve) / iterations);
  }
  std::ranges::sort(times);
  return times[1];
}

void measure(const std::vector<std::string>& arguments) {
  const fr::Communicator world = fr::mpi::communicator(MPI_COMM_WORLD);
  fr::Context ctx = world.make_context(arguments.at(1));
  const auto layout = fr::Layout::even(world, fr::model_problem_rows(arguments.at(0)));
  const Matrix a = fr::model_problem<double>(ctx, arguments.at(0), layout);
  Vector b(layout);
  Vector x(layout);
  fill(ctx, b, 1);
  fr::Solver<double> solver(
      a, {.method = fr::Method::cg, .precond = fr::Precond::jacobi, .max_iterations = iterations});
  double residual = 0;
  const double ours = seconds_per_iteration([&] {
    fill(ctx, x, 0);
    residual = solver.solve(ctx, b, x).relative_residual;
  });

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  double peak = 1024.0 * static_cast<double>(usage.ru_maxrss);
  MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

  double theirs = 0;
  if (const PetscSolve petsc = arguments.size() > 2 ? petsc_peer(ctx, a, b) : nullptr) {
    theirs = seconds_per_iteration(
        [&] { petsc("-pc_type jacobi -ksp_max_it " + std::to_string(iterations), residual); });
  }
  if (world.rank() == 0) std::printf("%g %g %.17g %g\n", ours, theirs, residual, peak);
}

}  // namespace

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  measure({argv + 1, argv + argc});
  MPI_Finalize();
}
