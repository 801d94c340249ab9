#include "mpi/status.hpp"

#include <ferrule/runtime/error.hpp>
#include <string>

namespace ferrule::detail {

void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw Error(std::string("MPI failed: ") + text);
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  check_mpi(MPI_Comm_rank(comm, &rank));
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  check_mpi(MPI_Comm_size(comm, &size));
  return size;
}

bool have_completed(std::span<MPI_Request> requests) {
  int are_done = 0;
  check_mpi(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &are_done,
                        MPI_STATUSES_IGNORE));
  return are_done != 0;
}

}  // namespace ferrule::detail
