#pragma once

#include <sched.h>

namespace ferrule::detail {

// This process's place among those of its job on the same machine. It belongs to the process and
// not to a communicator, since the ranks of other communicators compete for the same hardware.
struct NodeShare {
  int rank_on_node = 0;
  int cores = CPU_SETSIZE;
};

// The whole machine, until `mpi/` has set it.
NodeShare node_share();
void set_node_share(NodeShare share);

// The cores that this process's threads may run on.
cpu_set_t allowed_cores();

}  // namespace ferrule::detail
