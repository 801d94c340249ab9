#include "mpi/placement.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <optional>
#include <vector>

#include "mpi/status.hpp"
#include "runtime/environment.hpp"
#include "runtime/node_share.hpp"

namespace ferrule::detail {
namespace {

// The ranks on this machine.
struct Neighbours {
  int own_rank;
  int count;
  int on_own_cores;  // with this one
};

Neighbours neighbours_in(MPI_Comm comm, const cpu_set_t& own) {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  Neighbours found{rank_in(node), size_of(node), 0};
  std::vector<cpu_set_t> all(found.count);
  check_mpi(MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, node));
  for (cpu_set_t& other : all) {
    CPU_AND(&other, &other, &own);
    found.on_own_cores += CPU_COUNT(&other) > 0 ? 1 : 0;
  }
  check_mpi(MPI_Comm_free(&node));
  return found;
}

// The number that the variable starts with, or -1.
int leading_number(const char* variable) {
  const std::string_view text = environment_value(variable);
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// Ranks outside a communicator cannot be asked, but the launcher has counted them.
std::optional<Neighbours> neighbours_in_job(const cpu_set_t& own) {
  // Slurm comes last, since another launcher inherits its variables from a batch script.
  constexpr const char* variables[][2] = {
      {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
      {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
      {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
      {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
      {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}};
  for (const auto& [rank_variable, count_variable] : variables) {
    const int rank = leading_number(rank_variable);
    const int count = leading_number(count_variable);
    if (rank < 0 || count <= rank) continue;
    // They are taken to be spread evenly over the machine.
    const int machine = std::max(1, static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)));
    return Neighbours{rank, count, (count * CPU_COUNT(&own) + machine - 1) / machine};
  }
  return std::nullopt;
}

}  // namespace

void find_node_share(MPI_Comm comm) {
  const cpu_set_t own = allowed_cores();
  Neighbours seen = neighbours_in(comm, own);

  static std::mutex mutex;
  static int most_seen = 0;
  const std::scoped_lock lock(mutex);
  if (seen.count < most_seen) return;
  most_seen = seen.count;
  if (const auto job = neighbours_in_job(own); job && job->count > seen.count) {
    seen = {job->own_rank, job->count, std::max(job->on_own_cores, seen.on_own_cores)};
  }
  set_node_share({seen.own_rank, std::max(1, CPU_COUNT(&own) / std::max(1, seen.on_own_cores))});
}

}  // namespace ferrule::detail
