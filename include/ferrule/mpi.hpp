#pragma once

// The one header that needs MPI. Link `ferrule::mpi`.

#include <mpi.h>

#include <ferrule/runtime/communicator.hpp>

namespace ferrule::mpi {

/// Ferrule's handle on your communicator, between `MPI_Init` and `MPI_Finalize`. Its messages never
/// mix with yours. It is good until you free the communicator. Collective.
Communicator communicator(MPI_Comm comm);

}  // namespace ferrule::mpi
