// MPI's profiling interface shows which device is current when Ferrule calls it.

#include <cstdlib>
#include <ferrule/mpi.hpp>
#include <set>

#include "ranks.hpp"

namespace {

using support::world;

std::set<int> devices_seen;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): MPI's names
int MPI_Isend(const void* data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request* request) {
  devices_seen.insert(fr::detail::current_sim_device());
  return PMPI_Isend(data, count, type, rank, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request* request) {
  devices_seen.insert(fr::detail::current_sim_device());
  return PMPI_Irecv(data, count, type, rank, tag, comm, request);
}

int MPI_Testany(int count, MPI_Request requests[], int* index, int* is_done, MPI_Status* status) {
  devices_seen.insert(fr::detail::current_sim_device());
  return PMPI_Testany(count, requests, index, is_done, status);
}
// NOLINTEND(readability-identifier-naming)

namespace {

TEST(DirectBuffers, TheirDeviceIsCurrentInMpi) {
  const char* direct = std::getenv("FERRULE_MPI_DIRECT");
  if (world().size() == 1 || direct == nullptr || direct != std::string("1")) {
    GTEST_SKIP() << "it needs several ranks and FERRULE_MPI_DIRECT=1";
  }
  fr::Context ctx("sim:1");
  const auto layout = fr::Layout::from_local_size(world(), 1);
  fr::Halo<double> halo(layout, {(layout.first() + 1) % layout.global_size()});
  devices_seen.clear();
  halo.start(ctx, fr::Vector<double>(layout));
  halo.finish(ctx);
  EXPECT_EQ(devices_seen, std::set{1});
  EXPECT_EQ(fr::detail::current_sim_device(), 0);
}

}  // namespace
