// The command does not link MPI, which would slow every start. Under a launcher such as mpirun it
// hands over to its twin that does.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "commands.hpp"

namespace {

enum class Ranks : std::uint8_t { one, several, unknown };

Ranks count_in(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    if (const char* size = std::getenv(name))
      return std::string_view(size) == "1" ? Ranks::one : Ranks::several;
  }
  return Ranks::unknown;
}

Ranks launched_ranks() {
  // Open MPI, and MPICH and its kin.
  const Ranks stated = count_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"});
  if (stated != Ranks::unknown) return stated;
  // A launcher that speaks PMIx gives the rank alone, but Slurm adds the count.
  const char* rank = std::getenv("PMIX_RANK");
  if (rank == nullptr) return Ranks::one;
  if (std::string_view(rank) != "0") return Ranks::several;
  return count_in({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"});
}

}  // namespace

int main(int argc, char** argv) {
  const Ranks ranks = launched_ranks();
  if (ranks == Ranks::one) return cli::run(argc, argv, {});
  std::error_code ignored;
  const auto twin =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("ferrule-mpi");
  execv(twin.c_str(), argv);
  // This is rank 0, and any other rank refuses for itself.
  if (ranks == Ranks::unknown) return cli::run(argc, argv, {});
  return cli::fail("this build cannot run on several ranks: there is no ferrule-mpi beside it",
                   cli::bad_input);
}
