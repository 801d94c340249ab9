#pragma once

#include <mpi.h>

namespace ferrule::detail {

// Sets the process's `NodeShare`, unless a communicator with more of the machine's ranks has done
// so. Collective.
void find_node_share(MPI_Comm comm);

}  // namespace ferrule::detail
