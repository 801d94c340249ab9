#include "runtime/node_share.hpp"

#include <omp.h>

#include <mutex>
#include <vector>

namespace ferrule::detail {
namespace {

std::mutex share_mutex;
NodeShare known_share;

}  // namespace

NodeShare node_share() {
  const std::scoped_lock lock(share_mutex);
  return known_share;
}

void set_node_share(NodeShare share) {
  const std::scoped_lock lock(share_mutex);
  known_share = share;
}

cpu_set_t allowed_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  // Under OMP_PROC_BIND the calling thread is pinned to one place, and the others get the rest.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> numbers(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, numbers.data());
    for (const int number : numbers) CPU_SET(number, &cores);
  }
  return cores;
}

}  // namespace ferrule::detail
