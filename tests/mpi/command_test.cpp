// Part of the suite in one process, which starts the command under MPI's launcher.

#include <nlohmann/json.hpp>

#include "../support.hpp"

namespace {

using nlohmann::json;
using support::contains;
using Words = std::vector<std::string>;

// One group of ranks for each pair.
support::CommandResult launch(const std::vector<std::pair<int, Words>>& groups) {
  Words words;
  for (const auto& [ranks, arguments] : groups) {
    if (!words.empty()) words.emplace_back(":");
    words.insert(words.end(), {"-n", std::to_string(ranks), support::program_path("ferrule")});
    words.insert(words.end(), arguments.begin(), arguments.end());
  }
  const char* chosen = std::getenv("FERRULE_MPIEXEC");
  return support::run(chosen != nullptr ? chosen : FERRULE_MPIEXEC, words,
                      {FERRULE_MPI_SETTINGS, "OMPI_MCA_odls_base_sigkill_timeout=0"});
}

DEVICE_TEST(CliOnRanks, WritesTheSolutionFileOfOneProcess) {
  const support::ScratchFolder folder;
  const std::string file = folder.path("a.mtx.gz");
  ASSERT_EQ(support::run("ferrule", {"convert", "diffusion3d:7", file}).status, 0);
  const std::string device = ctx.device().name();
  for (const auto& [ranks, matrix, method] :
       std::vector<std::tuple<int, std::string, std::string>>{{1, file, "cg"},
                                                              {2, file, "cg"},
                                                              {3, "diffusion3d:7", "bicgstab"},
                                                              {5, file, "gmres"},
                                                              {8, "poisson2d:2", "cg"}}) {
    SCOPED_TRACE(ranks);
    const auto solve_on = [&](const std::string& where, const std::string& output) {
      return Words{"solve", matrix,     "--method",          method,  "--device",
                   where,   "--output", folder.path(output), "--json"};
    };
    const json alone = json::parse(support::run("ferrule", solve_on("host", "alone.mtx")).output);
    // With five, one rank on the device stands beside CPU ranks.
    const auto result =
        ranks == 5 ? launch({{1, solve_on(device, "x.mtx")}, {4, solve_on("host", "x.mtx")}})
                   : launch({{ranks, solve_on(device, "x.mtx")}});
    ASSERT_EQ(result.status, 0) << result.errors;
    const json report = json::parse(result.output);
    EXPECT_EQ(report.at("ranks"), ranks);
    for (const char* key : {"rows", "nnz", "iterations", "residual", "depends_on_split"})
      EXPECT_EQ(report.at(key), alone.at(key));
    EXPECT_EQ(support::read_bytes(folder.path("x.mtx")),
              support::read_bytes(folder.path("alone.mtx")));
  }
}

TEST(CliOnRanks, ReportsOnceAndExitsWithTheStatusOfTheOutcome) {
  const auto solve = [](const std::string& matrix, const std::string& device = "host") {
    return Words{"solve", matrix, "--device", device, "--precond", "ilu"};
  };
  EXPECT_TRUE(contains(launch({{2, solve("poisson2d:30")}}).output, "depends on the split"));
  const auto missing = launch({{2, solve("poisson2d:4")}, {1, solve("poisson2d:4", "cuda:99")}});
  EXPECT_EQ(missing.status, 3);
  EXPECT_TRUE(contains(missing.errors, "(on rank 2)"));
  const auto absent = launch({{3, solve("absent.mtx")}});
  EXPECT_EQ(absent.status, 2);
  EXPECT_EQ(absent.errors.find("cannot open"), absent.errors.rfind("cannot open"));
  EXPECT_TRUE(contains(absent.errors, "absent.mtx: cannot open"));
}

}  // namespace
