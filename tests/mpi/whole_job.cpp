// Cases that need a job of their own, on one machine: whole_job CASE. Each rank's status says
// whether it saw what it should.

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <ferrule/mpi.hpp>
#include <string>

#include "runtime/process_group.hpp"

namespace fr = ferrule;

namespace {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int threads_in(const fr::Communicator& ranks) {
  return fr::detail::threads_of(fr::detail::group_of(ranks));
}

// Of the launcher, whose threads nobody pins.
int cores_of_job() {
  cpu_set_t cores{};
  sched_getaffinity(getppid(), sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

// Ferrule never sees a communicator with both ranks.
bool lone_ranks_share_the_machine() {
  const fr::Communicator alone = fr::mpi::communicator(MPI_COMM_SELF);
  const bool job_has_machine = cores_of_job() == sysconf(_SC_NPROCESSORS_ONLN);
  return alone.make_context("sim").device().ordinal() == world_rank() % 2 &&
         (!job_has_machine || threads_in(alone) == std::max(1, cores_of_job() / 2));
}

// For one rank, under OMP_PROC_BIND.
bool a_pinned_rank_has_all_its_cores() {
  return threads_in(fr::mpi::communicator(MPI_COMM_WORLD)) == cores_of_job();
}

// Rank 0 goes straight on to MPI_Finalize.
bool no_communicator_waits_for_a_rank_that_finalises() {
  MPI_Comm duplicate = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &duplicate);
  const fr::Communicator older = fr::mpi::communicator(MPI_COMM_WORLD);
  const fr::Communicator younger = fr::mpi::communicator(duplicate);
  const auto throws = [](const fr::Communicator& ranks) {
    try {
      ranks.together([] {});
      return false;
    } catch (const fr::Error& error) {
      return std::string(error.what()).find("has ended") != std::string::npos;
    }
  };
  const fr::Communicator calls[] = {younger, younger, older};
  return world_rank() == 0 || std::ranges::all_of(calls, throws);
}

bool run_case(const std::string& name) {
  if (name == "finalise") return no_communicator_waits_for_a_rank_that_finalises();
  if (name == "lone") return lone_ranks_share_the_machine();
  return name == "pinned" && a_pinned_rank_has_all_its_cores();
}

}  // namespace

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const bool has_passed = argc == 2 && run_case(argv[1]);
  if (!has_passed) std::printf("rank %d failed\n", world_rank());
  MPI_Finalize();
  return has_passed ? 0 : 1;
}
