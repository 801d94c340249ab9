// ferrule_bench_multigrid_on_ranks MATRIX runs under MPI's launcher for the group `ranks-amg`. It
// times CG with multigrid beside PETSc's, and counts what the busiest rank sends.

#include <algorithm>
#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <ferrule/mpi.hpp>

#include "petsc_peer.hpp"

namespace {

using namespace bench;

struct Traffic {
  double messages = 0;
  double bytes = 0;
  double waits = 0;
};

Traffic traffic;
bool has_sent = false;

Traffic most_traffic_of(const Action& action) {
  traffic = {};
  action();
  double most[] = {traffic.messages, traffic.bytes, traffic.waits};
  MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return {most[0], most[1], most[2]};
}

// Every rank must take as many turns, so their number is fixed.
double median_seconds(const Action& action) {
  std::vector<double> times(3);
  for (double& seconds : times) {
    MPI_Barrier(MPI_COMM_WORLD);
    seconds = seconds_of(action);
  }
  std::ranges::sort(times);
  return times[1];
}

void measure(const std::string& name) {
  const fr::Communicator world = fr::mpi::communicator(MPI_COMM_WORLD);
  fr::Context ctx = world.make_context("host");
  const auto layout = fr::Layout::even(world, fr::model_problem_rows(name));
  const Matrix a = fr::model_problem<double>(ctx, name, layout);
  Vector b(layout);
  Vector x(layout);
  fill(ctx, x, 1);
  a.apply(ctx, x, b);

  std::optional<fr::Solver<double>> solver;
  fr::SolveResult result;
  const Action solve = [&] {
    fill(ctx, x, 0);
    result = solver->solve(ctx, b, x);
    if (!result.converged()) throw std::runtime_error("multigrid did not converge");
  };
  const Action set_up_and_solve = [&] {
    solver.reset();
    solver.emplace(a.clone(ctx), fr::SolveOptions{.precond = fr::Precond::amg});
    solve();
  };
  const double ours = median_seconds(set_up_and_solve);
  const double set_up = result.setup_seconds;
  const Traffic first = most_traffic_of(set_up_and_solve);
  const Traffic further = most_traffic_of(solve);
  solver.reset();
  const auto its = static_cast<double>(result.iterations);
  if (world.rank() == 0) {
    std::printf(
        "%s on %d ranks: %.2f s, of which set-up %.2f; %.0f iterations, %zu levels, residual %a\n",
        name.c_str(), world.size(), ours, set_up, its, result.levels.size(), result.residual);
    std::printf("  set-up: %.0f messages in %.0f rounds, %.0f kB\n",
                first.messages - further.messages, first.waits - further.waits,
                1e-3 * (first.bytes - further.bytes));
    std::printf("  an iteration: %.0f messages in %.0f rounds, %.0f kB\n", further.messages / its,
                further.waits / its, 1e-3 * further.bytes / its);
  }

  const PetscSolve petsc = petsc_peer(ctx, a, b);
  if (!petsc) return;
  for (const auto& peer :
       {std::pair{"GAMG", with_gamg}, {"tuned BoomerAMG", with_tuned_boomeramg}}) {
    Index iterations = 0;
    const double theirs = median_seconds([&] { iterations = petsc(peer.second, 0); });
    if (world.rank() == 0) {
      std::printf("  %s: %.2f s, %ld iterations: %.2f\n", peer.first, theirs, iterations,
                  theirs / ours);
    }
  }
}

}  // namespace

// MPI's profiling interface lets these stand in front of its own. Sends with no wait between them
// are one round.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  int size = 0;
  MPI_Type_size(type, &size);
  ++traffic.messages;
  traffic.bytes += static_cast<double>(count) * size;
  if (!std::exchange(has_sent, true)) ++traffic.waits;
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Testany(int count, MPI_Request* requests, int* index, int* is_done, MPI_Status* status) {
  has_sent = false;
  return PMPI_Testany(count, requests, index, is_done, status);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  measure(argc > 1 ? argv[1] : "diffusion3d:192");
  MPI_Finalize();
}
