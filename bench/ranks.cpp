#include <omp.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "harness.hpp"

namespace bench {
namespace {

constexpr const char* problem = "diffusion3d:192";

struct Run {
  double seconds = 0;
  double petsc_seconds = 0;
  double residual = 0;
  double peak_bytes = 0;
};

std::string output_on_ranks(const char* name, int ranks, int threads,
                            const std::string& arguments) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
  setenv("FERRULE_PROGRAM", program.c_str(), 1);
  return output_of("OMP_NUM_THREADS=" + std::to_string(threads) +
                   " mpirun --oversubscribe --bind-to none -n " + std::to_string(ranks) +
                   R"( "$FERRULE_PROGRAM" )" + problem + " " + arguments);
}

Run launch(int ranks, int threads, const std::string& arguments) {
  Run run;
  std::istringstream(output_on_ranks("ferrule_bench_on_ranks", ranks, threads, arguments)) >>
      run.seconds >> run.petsc_seconds >> run.residual >> run.peak_bytes;
  if (run.seconds == 0)
    throw std::runtime_error("the run on " + std::to_string(ranks) + " ranks failed");
  return run;
}

double median_seconds(std::vector<Run> runs) {
  std::ranges::sort(runs, {}, &Run::seconds);
  return runs[runs.size() / 2].seconds;
}

}  // namespace

void compare_ranks() {
  const int cores = omp_get_max_threads();
  fr::Context host("host");
  begin_table(host, "A CG iteration on ranks of one thread each");
  std::vector<Run> on_threads;
  std::vector<Run> on_ranks;
  for (int turn = 0; turn < 3; ++turn) {
    on_threads.push_back(launch(1, cores, "host"));
    on_ranks.push_back(launch(cores, 1, "host"));
  }
  require_agreement("ranks", on_ranks[0].residual, on_threads[0].residual, 0);
  print({std::to_string(cores) + " ranks", problem, "threads", median_seconds(on_ranks),
         median_seconds(on_threads)});
  const Run two = launch(2, 1, "host petsc");
  if (two.petsc_seconds > 0) print({"2 ranks", problem, "PETSc", two.seconds, two.petsc_seconds});
  std::printf("a rank's peak memory in MB: %.0f on 1, %.0f on 2", 1e-6 * on_threads[0].peak_bytes,
              1e-6 * two.peak_bytes);
  for (int ranks = 4; ranks <= cores; ranks *= 2) {
    std::printf(", %.0f on %d",
                1e-6 * (ranks == cores ? on_ranks[0] : launch(ranks, 1, "host")).peak_bytes, ranks);
  }
  std::puts("");
}

void compare_multigrid_on_ranks() {
  const std::string report =
      output_on_ranks("ferrule_bench_multigrid_on_ranks", omp_get_max_threads(), 1, "");
  if (report.empty()) throw std::runtime_error("multigrid on ranks failed");
  std::printf("\nMultigrid's set-up and solve on ranks of one thread each\n%s", report.c_str());
}

}  // namespace bench
