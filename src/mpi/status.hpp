#pragma once

// MPI's calls, with exceptions in place of statuses.

#include <mpi.h>

#include <span>

namespace ferrule::detail {

// Throws `Error` with MPI's own words, unless the status is success.
void check_mpi(int status);

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
// Whether the process with that rank in `other` is in `comm` too.
bool has_member(MPI_Comm comm, MPI_Comm other, int rank_in_other);
// Whether several threads may be in MPI at once.
bool is_multithreaded();

bool have_completed(std::span<MPI_Request> requests);

}  // namespace ferrule::detail
