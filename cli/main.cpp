// The command does not link MPI, which would slow every start. Under a launcher such as mpirun it
// hands over to its twin that does.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "commands.hpp"

namespace {

bool is_one_of_several_ranks() {
  // Open MPI, MPICH and its kin, and then any launcher that speaks PMIx.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  if (!is_one_of_several_ranks()) return cli::run(argc, argv, {});
  std::error_code ignored;
  const auto twin =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("ferrule-mpi");
  execv(twin.c_str(), argv);
  return cli::fail("this build cannot run on several ranks: there is no ferrule-mpi beside it",
                   cli::bad_input);
}
