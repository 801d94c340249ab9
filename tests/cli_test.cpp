#include <cmath>
#include <ferrule/io/files.hpp>
#include <ferrule/io/model_problems.hpp>
#include <ferrule/solve/options.hpp>
#include <nlohmann/json.hpp>

#include "field_problems.hpp"

namespace {

using nlohmann::json;
using support::contains;
using support::ScratchFolder;
using Words = std::vector<std::string>;

const std::string coordinate = "%%MatrixMarket matrix coordinate real general\n";
const std::string array = "%%MatrixMarket matrix array real general\n";

support::CommandResult cli(const Words& arguments, const Words& environment = {}) {
  return support::run("ferrule", arguments, environment);
}

json solve(Words arguments) {
  arguments.insert(arguments.begin(), {"solve", "--json", "--device", "host"});
  return json::parse(cli(arguments).output);
}

TEST(Cli, SolvesForSeveralColumnsOfTheTransposedSystem) {
  const ScratchFolder folder;
  const std::string a = folder.write("a.mtx", coordinate + "2 2 3\n1 1 2\n1 2 1\n2 2 4\n");
  const std::string b = folder.write("b.mtx", array + "2 3\n2\n9\n0\n0\n4\n6\n");
  for (const char* name : {"x.mtx", "x.petsc.gz"}) {
    const std::string output = folder.path(name);
    const json report =
        solve({a, "--rhs", b, "--transpose", "--precond", "direct", "--output", output});
    EXPECT_EQ(report.at("converged"), true);
    EXPECT_EQ(report.at("columns").size(), 3);
    EXPECT_EQ(report.at("factors").at("kind"), "lu");
    const fr::MultiVector<double> x = fr::MatrixFile(output).multi_vector<double>();
    ASSERT_EQ(x.cols(), 3);
    EXPECT_EQ(x[0].to_host(), (std::vector{1.0, 2.0}));
    EXPECT_EQ(x[1].to_host(), (std::vector{0.0, 0.0}));
    EXPECT_EQ(x[2].to_host(), (std::vector{2.0, 1.0}));
  }
  EXPECT_EQ(cli({"solve", a, "--transpose", "--adjoint"}).status, 2);
}

TEST(Cli, SolvesAndReportsInJson) {
  const ScratchFolder folder;
  const std::string name = folder.path("a \"quoted\" name.mtx");
  ASSERT_EQ(cli({"convert", "poisson2d:8", name}).status, 0);
  const auto result =
      cli({"solve", name, "--json", "--output", folder.path("x.mtx")}, {"FERRULE_DEVICE=sim"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.errors, "");
  const json report = json::parse(result.output);
  const json expected{{"matrix", name},      {"rows", 64},        {"nnz", 288},
                      {"device", "sim"},     {"rhs", "A*1"},      {"method", "cg"},
                      {"precond", "jacobi"}, {"converged", true}, {"reason", "converged"}};
  for (const auto& [key, value] : expected.items()) EXPECT_EQ(report.at(key), value);
  for (const char* key :
       {"iterations", "setup_seconds", "solve_seconds", "read_seconds", "startup_seconds"})
    EXPECT_GT(report.at(key), 0);
  EXPECT_LE(report.at("relative_residual"), 1e-8);
  for (const double value : fr::read_vector<double>(folder.path("x.mtx")).to_host())
    EXPECT_NEAR(value, 1, 1e-7);
}

TEST(Cli, ReportsMultigridsLevelsAndReadsANearNullSpace) {
  const ScratchFolder folder;
  std::string columns = "%%MatrixMarket matrix array real general\r\n900 2\r\n";
  for (int k = 0; k < 1800; ++k) columns += std::to_string(k < 900 ? 1 : k % 30) + "\r\n";
  const std::string modes = folder.write("modes.mtx", columns);
  const json plain =
      json::parse(cli({"solve", "poisson2d:30", "--precond", "amg", "--json"}).output);
  const json given = json::parse(
      cli({"solve", "poisson2d:30", "--precond", "amg", "--json", "--near-null-space", modes})
          .output);
  EXPECT_EQ(plain.at("levels").at(0), (json{{"rows", 900}, {"nnz", 4380}}));
  EXPECT_EQ(given.at("levels").at(1).at("rows"),
            2 * plain.at("levels").at(1).at("rows").get<int>());
  EXPECT_GT(plain.at("operator_complexity"), 1);
  EXPECT_TRUE(contains(cli({"solve", "poisson2d:30", "--precond", "amg"}).output, "level 1"));

  const auto mismatched = cli({"solve", "poisson2d:31", "--near-null-space", modes});
  EXPECT_EQ(mismatched.status, 2);
  EXPECT_TRUE(contains(mismatched.errors, "modes.mtx:2: the near null space is 900 by 2"));
  EXPECT_EQ(cli({"solve", "poisson2d:30", "--precond", "amg", "--block-size", "7"}).status, 2);
}

TEST(Cli, ReadsCoordinatesFieldsAndAGradient) {
  const ScratchFolder folder;
  fr::Context ctx("host");
  const auto matrix_file = [&](const std::string& name, const support::Triplets<double>& a) {
    write_matrix(folder.path(name), a.matrix(ctx));
    return folder.path(name);
  };
  const auto table_file = [&](const std::string& name,
                              const std::vector<std::vector<double>>& columns) {
    std::string text = "%%MatrixMarket matrix array real general\r\n" +
                       std::to_string(columns[0].size()) + " " + std::to_string(columns.size());
    for (const std::vector<double>& column : columns) {
      for (const double value : column) text += "\r\n " + std::to_string(value);
    }
    return folder.write(name, text);
  };
  const auto iterations = [](Words words) {
    words.insert(words.begin(), {"solve", "--json"});
    const auto result = cli(words);
    EXPECT_EQ(result.status, 0) << result.errors;
    return json::parse(result.output).at("iterations").get<int>();
  };

  const auto maxwell = support::eddy_currents<double>(30, 1e-3);
  const std::string edges = matrix_file("edges.mtx", maxwell.a);
  const std::string nodes = table_file("nodes.mtx", maxwell.coordinates);
  EXPECT_LE(iterations({edges, "--precond", "ams", "--coordinates", nodes, "--gradient",
                        matrix_file("gradient.mtx", maxwell.gradient)}),
            25);
  const auto beam = support::truss<double>(100, 6);
  const std::string solid = matrix_file("beam.mtx", beam.a);
  EXPECT_LT(2 * iterations({solid, "--precond", "amg", "--coordinates",
                            table_file("points.mtx", beam.coordinates)}),
            iterations({solid, "--precond", "amg"}));
  const auto stokes = support::flow<double>(20, {.compressibility = 0.1});
  const std::string saddle = matrix_file("stokes.mtx", stokes.a);
  std::vector<double> fields(stokes.fields.begin(), stokes.fields.end());
  EXPECT_LE(
      iterations({saddle, "--precond", "schur", "--fields", table_file("fields.mtx", {fields})}),
      40);

  fields[7] = 0.5;
  for (const auto& [words, cause] : std::vector<std::pair<Words, std::string>>{
           {{"solve", saddle, "--fields", table_file("halves.mtx", {fields})}, "halves.mtx"},
           {{"solve", saddle, "--fields", nodes}, "nodes.mtx:2: "},
           {{"solve", solid, "--coordinates", nodes}, "841"},
           {{"solve", edges, "--coordinates", nodes, "--gradient", solid}, "beam.mtx:"},
           {{"solve", edges, "--precond", "ams"}, "gradient"},
           {{"solve", edges, "--coordinates", nodes, "--output", nodes}, "the same file"}}) {
    const auto result = cli(words);
    EXPECT_EQ(result.status, 2);
    EXPECT_TRUE(contains(result.errors, cause));
  }
}

TEST(Cli, ExitsWithTheStatusOfTheOutcome) {
  const ScratchFolder folder;
  const std::string two =
      folder.write("b.mtx", "%%MatrixMarket matrix array real general\n2 1\n1\n2\n");
  const std::vector<std::tuple<Words, int, std::string>> cases{
      {{"solve", "poisson3d:8", "--max-iterations", "2", "--device", "host"},
       1,
       "NOT converged after 2 iterations (iteration-limit)"},
      {{"solve", "poisson3d:8", "--rhs", two, "--device", "host"},
       2,
       "b.mtx:2: the right-hand side is 2 by 1, but the matrix has 512 rows"},
      {{"solve", two}, 2, "b.mtx:2: only a square matrix"},
      {{"solve", "missing.mtx"}, 2, "missing.mtx: cannot open"},
      {{"solve", "poisson3d:8", "--method", "jacobi"}, 2, "--method"},
      {{"solve", "poisson3d:8", "--rtol", "-1", "--device", "host"}, 2, "rtol"},
      {{"solve", "poisson3d:8", "--device", "abacus"}, 2, "'abacus' is unknown"},
      {{"solve", "poisson3d:8", "--output", "/dev/full", "--device", "host"}, 2, "No space left"},
      {{"convert", two, folder.path("b.txt")}, 2, "must end in"},
      {{}, 2, "Usage"},
      {{"solve", "poisson3d:8", "--device", "cuda:99"}, 3, "not available"},
      {{"solve", "poisson3d:1290", "--device", "sim"}, 3, "out of memory"}};
  for (const auto& [arguments, status, message] : cases) {
    const auto result = cli(arguments);
    EXPECT_EQ(result.status, status) << message;
    EXPECT_TRUE(contains(result.output + result.errors, message));
  }
}

TEST(Cli, RefusesAnOutputThatWouldReplaceAnInput) {
  const ScratchFolder folder;
  const std::string text = "%%MatrixMarket matrix array real general\n1 1\n2.000\n";
  const std::string input = folder.write("c.mtx", text);
  std::filesystem::create_symlink("c.mtx", folder.path("soft.mtx"));
  std::filesystem::create_hard_link(input, folder.path("hard.mtx"));
  for (const char* name : {"c.mtx", "./c.mtx", "soft.mtx", "hard.mtx"}) {
    const std::string output = folder.path(name);
    for (const auto& result :
         {cli({"solve", input, "--output", output}), cli({"solve", output, "--output", input}),
          cli({"solve", "poisson2d:1", "--rhs", input, "--output", output}),
          cli({"solve", "poisson2d:1", "--near-null-space", input, "--output", output}),
          cli({"solve", input}, {"FERRULE_TRACE=" + output}), cli({"convert", input, output})}) {
      EXPECT_EQ(result.status, 2) << name;
      EXPECT_TRUE(contains(result.errors, "cannot write: it is the same file as"));
      EXPECT_EQ(result.output, "");
    }
  }
  EXPECT_EQ(support::read_bytes(input), text);
  const std::string fresh = folder.path("x.mtx");
  EXPECT_EQ(cli({"solve", input, "--output", fresh}, {"FERRULE_TRACE=" + fresh}).status, 2);
  EXPECT_EQ(folder.file_count(), 3);
}

TEST(Cli, RefusesAnUnwritableOutputBeforeItReadsTheEntries) {
  const ScratchFolder folder;
  const std::string damaged =
      folder.write("a.mtx", "%%MatrixMarket matrix array real general\n1 1\nx\n");
  std::filesystem::create_directory(folder.path("folder.mtx"));
  std::filesystem::create_symlink("loop.mtx", folder.path("loop.mtx"));
  for (const std::string& name : Words{"absent/x.mtx", "a.mtx/x.mtx", "folder.mtx", "loop.mtx",
                                       std::string(300, 'x') + ".mtx"}) {
    const std::string output = folder.path(name);
    for (const auto& result :
         {cli({"solve", damaged, "--output", output}), cli({"convert", damaged, output})}) {
      EXPECT_EQ(result.status, 2);
      EXPECT_TRUE(contains(result.errors, name + ": cannot write"));
    }
  }
}

TEST(Cli, ContinuesAFileThatTheShellHasOpened) {
  const ScratchFolder folder;
  for (const std::string redirected :
       {"/dev/stdout >>$1", "/dev/fd/3 3>>$1 >&3", "/dev/stdout; } >$1"}) {
    const std::string log = folder.write("log.txt", "earlier\n");
    const std::string script = (redirected.ends_with("} >$1") ? "{ echo earlier; " : "") +
                               ("\"$0\" solve poisson2d:1 --output " + redirected);
    EXPECT_EQ(support::run("/bin/sh", {"-c", script, support::program_path("ferrule"), log}).status,
              0);
    const std::string text = support::read_bytes(log);
    EXPECT_TRUE(
        text.starts_with("earlier\n%%MatrixMarket matrix array real general\n1 1\n1\nmatrix"))
        << text;
  }
}

TEST(Cli, RunsAsTheOneTaskOfALauncherWithoutItsMpiTwin) {
  const ScratchFolder folder;
  std::filesystem::copy_file(support::program_path("ferrule"), folder.path("ferrule"));
  for (const auto& [environment, status] : std::vector<std::pair<Words, int>>{
           {{"PMIX_RANK=0"}, 0},
           {{"PMIX_RANK=0", "SLURM_STEP_NUM_TASKS=1", "SLURM_NTASKS=4"}, 0},
           {{"PMIX_RANK=0", "SLURM_STEP_NUM_TASKS=2"}, 2},
           {{"PMIX_RANK=1"}, 2},
           {{"PMIX_RANK=0", "PMI_SIZE=2"}, 2}}) {
    EXPECT_EQ(support::run(folder.path("ferrule"), {"solve", "poisson2d:2"}, environment).status,
              status)
        << environment.back();
  }
}

TEST(Cli, ListsTheOptionTableAndTakesEachOfItsKeys) {
  const json table = json::parse(cli({"options", "--json"}).output);
  const std::string text = cli({"options"}).output;
  const std::vector<fr::OptionInfo> expected = fr::option_table();
  ASSERT_EQ(table.size(), expected.size());
  Words arguments{"solve"};
  for (std::size_t k = 0; k < expected.size(); ++k) {
    const fr::OptionInfo& row = expected[k];
    EXPECT_EQ(table.at(k), (json{{"key", row.key},
                                 {"type", row.type},
                                 {"default", row.default_value},
                                 {"range", row.range},
                                 {"help", row.help}}));
    EXPECT_TRUE(contains(text, row.key + "=" + row.default_value));
    arguments.insert(arguments.end(), {"--set", row.key + "=" + row.default_value});
  }
  arguments.insert(arguments.end(), {"poisson2d:8", "--device", "host"});
  EXPECT_EQ(cli(arguments).status, 0);
}

TEST(Cli, SetsOptionsByKeyAndLetsFlagsOverrideThem) {
  const json nested = solve({"poisson2d:30", "--set", "precond=amg", "--set", "amg.max_levels=1"});
  EXPECT_EQ(nested.at("levels").size(), 1U);
  const json flagged = solve({"poisson2d:30", "--method", "GMRES", "--max-iterations", "3", "--set",
                              "method=cg", "--set", "precond=none", "--set=precond=block-jacobi"});
  EXPECT_EQ(flagged.at("method"), "gmres");
  EXPECT_EQ(flagged.at("precond"), "block-jacobi");
  EXPECT_EQ(flagged.at("iterations"), 3);

  // The matrix is not there, so these show first.
  for (const auto& [setting, message] : {std::pair{"amg.smoother.degre=3", "amg.smoother.degree"},
                                         {"restart=0", "1 to 1000"},
                                         {"rtol", "KEY=VALUE"}}) {
    const auto result = cli({"solve", "missing.mtx", "--set", setting});
    EXPECT_EQ(result.status, 2);
    EXPECT_TRUE(contains(result.errors, message));
  }
}

TEST(Cli, ReportsOptionsThatRepeatTheSolve) {
  const ScratchFolder folder;
  for (Words given : std::vector<Words>{
           {},
           {"--rtol", "3.333333333333333e-7", "--method", "gmres", "--restart", "7"},
           {"--precond", "amg", "--set", "amg.smoother.degree=3", "--set", "keep_history=true"}}) {
    given.insert(given.end(), {"poisson2d:30", "--output", folder.path("first.mtx")});
    const json first = solve(given);
    Words settings{"poisson2d:30", "--output", folder.path("second.mtx")};
    for (const auto& [key, value] : first.at("options").items()) {
      settings.insert(settings.end(), {"--set", key + "=" + value.get<std::string>()});
    }
    EXPECT_EQ(solve(settings).at("options"), first.at("options"));
    EXPECT_EQ(first.at("options").at("method"), first.at("method"));
    EXPECT_EQ(support::read_bytes(folder.path("second.mtx")),
              support::read_bytes(folder.path("first.mtx")));
  }
}

TEST(Cli, ReportsTheHistoryOnRequest) {
  const json report = solve({"poisson2d:8", "--set", "keep_history=true"});
  EXPECT_EQ(report.at("history").size(), report.at("iterations").get<std::size_t>() + 1);
  // A·1 is 2 at the four corners, and 1 at the 24 other cells of the boundary.
  EXPECT_DOUBLE_EQ(report.at("history").at(0), std::sqrt(40.0));
  EXPECT_TRUE(
      contains(cli({"solve", "poisson2d:8", "--set", "keep_history=true"}).output, "6.325e+00"));
}

TEST(Cli, ReportsTheSolversMessage) {
  const ScratchFolder folder;
  const std::string a = folder.write("a.mtx", coordinate + "2 2 1\n1 1 3\n");
  const std::string b = folder.write("b.mtx", array + "2 1\n1\n2\n");
  const std::string message = solve({a, "--rhs", b}).at("message");
  EXPECT_TRUE(contains(message, "row"));
  EXPECT_TRUE(contains(cli({"solve", a, "--rhs", b}).output, message));
  EXPECT_EQ(solve({"poisson2d:8"}).at("message"), "");
}

TEST(Cli, KeepsUsersTextAsTextInJson) {
  const ScratchFolder folder;
  for (const std::string name : {"1e3", "true", "{\"a\": [1]}", "back\\slash\ttab\nline"}) {
    const std::string path = folder.write(name, array + "1 1\n2\n");
    const json report = solve({path, "--rhs", path});
    EXPECT_EQ(report.at("matrix"), path);
    EXPECT_EQ(report.at("rhs"), path);
  }
}

TEST(Cli, SinglePrecisionHasADefaultToleranceThatItCanReach) {
  const json usual = solve({"poisson2d:100", "--precision", "single"});
  EXPECT_EQ(usual.at("converged"), true);
  EXPECT_LE(usual.at("relative_residual"), 1e-5);
  const auto rtol = [](const std::string& flag, const std::string& value) {
    const json report = solve({"poisson2d:8", "--precision", "single", flag, value});
    return std::stod(report.at("options").at("rtol").get<std::string>());
  };
  EXPECT_EQ(rtol("--rtol", "1e-8"), 1e-8);
  EXPECT_EQ(rtol("--set", "rtol=1e-8"), 1e-8);
  EXPECT_EQ(rtol("--atol", "1e-5"), 1e-8);
}

TEST(Cli, RefusesWhatSinglePrecisionCannotHold) {
  const ScratchFolder folder;
  const auto expect_refusal = [](Words arguments, const std::string& message) {
    arguments.insert(arguments.end(), {"--precision", "single"});
    const auto result = cli(arguments, {"FERRULE_DEVICE=host"});
    EXPECT_EQ(result.status, 2);
    EXPECT_TRUE(contains(result.errors, message + " does not fit in single precision"));
  };
  for (const std::string value : {"1e-50", "-1e-42", "1e50"}) {
    const std::string b = folder.write("b.mtx", (array + "4 1\n0\n0\n0\n").append(value) + "\n");
    expect_refusal({"solve", "poisson2d:2", "--rhs", b}, "b.mtx: the right-hand side");
    EXPECT_EQ(solve({"poisson2d:2", "--rhs", b}).at("converged"), true);
    const std::string a =
        folder.write("a.mtx", (coordinate + "2 2 2\n1 1 1\n2 2 ").append(value) + "\n");
    expect_refusal({"solve", a}, "a.mtx: row 2 (counted from 1)");
    expect_refusal({"convert", a, folder.path("c.mtx")}, "a.mtx: row 2 (counted from 1)");
  }
  fr::Context host("host");
  const std::string both = folder.path("both.petsc");
  fr::write_system(both, fr::model_problem<double>(host, "poisson2d:2"),
                   fr::Vector<double>(std::vector<double>(4, 1e-50)));
  expect_refusal({"solve", both}, "both.petsc: the right-hand side");
}

TEST(Cli, LetsNegligibleEntriesVanishInSinglePrecision) {
  const ScratchFolder folder;
  const std::string a = folder.write("a.mtx", coordinate + "2 2 3\n1 1 2\n1 2 1e-60\n2 2 1\n");
  const std::string b =
      folder.write("b.mtx", "%%MatrixMarket matrix array complex general\n2 1\n0 1\n1e-60 0\n");
  solve({a, "--rhs", b, "--precision", "single", "--output", folder.path("x.mtx")});
  const auto x = fr::read_vector<fr::Complex<float>>(folder.path("x.mtx")).to_host();
  EXPECT_EQ(x, (std::vector<fr::Complex<float>>{{0, 0.5}, {0, 0}}));
}

TEST(Cli, InspectsAndListsDevices) {
  const json facts = json::parse(cli({"inspect", "poisson2d:3", "--json"}).output);
  EXPECT_EQ(facts.at("symmetry"), "symmetric");
  EXPECT_EQ(facts.at("positive_diagonals"), 9);
  EXPECT_EQ(facts.at("max_row_nnz"), 5);
  EXPECT_EQ(facts.at("pattern").at(0), "## #     ");
  EXPECT_TRUE(contains(cli({"inspect", "poisson2d:3"}).output, "9 x 9, 33 entries"));
  const json devices = json::parse(cli({"devices", "--json"}).output);
  EXPECT_EQ(devices.back().at("name"), "sim");
}

TEST(Cli, ProfilesOnRequest) {
  const ScratchFolder folder;
  const Words solve{"solve", "poisson2d:8", "--device", "sim", "--json"};
  const auto result =
      cli(solve, {"FERRULE_PROFILE=1", "FERRULE_TRACE=" + folder.path("trace.json")});
  EXPECT_TRUE(json::parse(result.output).at("converged"));
  EXPECT_TRUE(contains(result.errors, "cg: start"));
  EXPECT_GT(json::parse(support::read_bytes(folder.path("trace.json"))).at("traceEvents").size(),
            30U);
  EXPECT_TRUE(contains(cli({"solve", "poisson2d:8", "--profile"}).errors, "cg: start"));
  // A GPU runs so small a system's iterations in one launch.
  EXPECT_TRUE(contains(cli({"solve", "poisson2d:8", "--device", "host", "--profile"}).errors,
                       "product and dot"));
}

TEST(Cli, SolutionFilesAreEqualOnEveryDeviceAndThreadCount) {
  SKIP_WITHOUT_DATA();
  const ScratchFolder folder;
  std::vector<std::pair<Words, Words>> settings{
      {{"--device", "host", "--threads", "2"}, {"FERRULE_SIMD=avx2"}},
      {{"--device", "host", "--threads", "7"}, {}},
      {{"--device", "host", "--threads", "1"}, {"FERRULE_SIMD=baseline"}}};
  for (const std::string& device : support::present_devices())
    settings.push_back({{"--device", device, "--threads", "1"}, {}});
  for (const support::Reference& reference : support::references("matrices")) {
    if (reference.at("class") != "spd" || reference.at("format") != "matrix-coordinate") continue;
    std::string first;
    for (auto [arguments, environment] : settings) {
      arguments.insert(arguments.begin(),
                       {"solve", reference.at("path"), "--output", folder.path("x.mtx")});
      ASSERT_EQ(cli(arguments, environment).status, 0) << reference.at("file");
      const std::string bytes = support::read_bytes(folder.path("x.mtx"));
      if (first.empty()) first = bytes;
      EXPECT_TRUE(bytes == first) << reference.at("file") << " on " << arguments[5];
    }
  }
}

TEST(Process, StaticObjectsEndCleanly) {
  for (const std::string& device : support::present_devices()) {
    const auto result = support::run("whole_process", {"statics", device}, {"FERRULE_PROFILE=0"});
    EXPECT_EQ(result.status, 0) << device;
    EXPECT_EQ(result.errors, "") << device;
  }
}

TEST(Process, StartsWithNoGpuOrWithAStubDriver) {
  if (support::accelerator() != "cuda") GTEST_SKIP() << "it needs a CUDA build";
  const std::string stubs = support::program_path("stub-driver");
  const char* usual = std::getenv("LD_LIBRARY_PATH");
  for (const auto& [setting, reason] :
       {std::pair<std::string, std::string>{"CUDA_VISIBLE_DEVICES=-1", "cudaError"},
        {"LD_LIBRARY_PATH=" + stubs + ":" + (usual != nullptr ? usual : ""), "cudaError"}}) {
    const Words environment{setting, "FERRULE_DEVICE=auto"};
    EXPECT_EQ(json::parse(cli({"solve", "poisson2d:4", "--json"}, environment).output).at("device"),
              "host");
    const auto named = cli({"solve", "poisson2d:4", "--device", "cuda"}, environment);
    EXPECT_EQ(named.status, 3);
    EXPECT_TRUE(contains(named.errors, reason));
  }
}

DEVICE_TEST(Process, PrintsFromAKernelAndWaitsOnRequest) {
  const std::string device = ctx.device().name();
  EXPECT_EQ(support::run("whole_process", {"print", device}).output, "item 2\n");
  EXPECT_TRUE(contains(support::run("whole_process", {"throw", device}).output, "launched"));
  const std::string waited =
      support::run("whole_process", {"throw", device}, {"FERRULE_SYNCHRONOUS=1"}).output;
  EXPECT_TRUE(waited.find("launched") == std::string::npos && contains(waited, "on purpose"))
      << waited;
}

ACCELERATOR_TEST(Process, ACrashSaysThatTheDeviceIsLost) {
  if (ctx.device().kind() == fr::DeviceKind::omp)
    GTEST_SKIP() << "OpenMP's runtime ends the process";
  const std::string device = ctx.device().name();
  EXPECT_TRUE(
      contains(support::run("whole_process", {"crash", device}).output, "the device is unusable"));
  const auto waited = support::run("whole_process", {"crash", device}, {"FERRULE_SYNCHRONOUS=1"});
  EXPECT_TRUE(contains(waited.output, "the kernel 'wild' failed with"));
  EXPECT_EQ(waited.status, 1);
}

}  // namespace
