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

bool has_member(MPI_Comm comm, MPI_Comm other, int rank_in_other) {
  MPI_Group from = MPI_GROUP_NULL;
  MPI_Group to = MPI_GROUP_NULL;
  check_mpi(MPI_Comm_group(other, &from));
  check_mpi(MPI_Comm_group(comm, &to));
  int rank = MPI_UNDEFINED;
  check_mpi(MPI_Group_translate_ranks(from, 1, &rank_in_other, to, &rank));
  check_mpi(MPI_Group_free(&from));
  check_mpi(MPI_Group_free(&to));
  return rank != MPI_UNDEFINED;
}

bool is_multithreaded() {
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Query_thread(&level));
  return level == MPI_THREAD_MULTIPLE;
}

bool have_completed(std::span<MPI_Request> requests) {
  int are_done = 0;
  check_mpi(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &are_done,
                        MPI_STATUSES_IGNORE));
  return are_done != 0;
}

}  // namespace ferrule::detail
