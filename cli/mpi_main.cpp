#include <cstdio>
#include <ferrule/mpi.hpp>

#include "commands.hpp"

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const ferrule::Communicator world = ferrule::mpi::communicator(MPI_COMM_WORLD);
  // Every result and every error reaches rank 0, which alone reports.
  if (world.rank() != 0) {
    for (std::FILE* stream : {stdout, stderr}) {
      if (std::freopen("/dev/null", "w", stream) == nullptr)
        MPI_Abort(MPI_COMM_WORLD, cli::bad_input);
    }
  }
  const int status = cli::run(argc, argv, world);
  MPI_Finalize();
  return status;
}
