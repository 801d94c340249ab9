#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "commands.hpp"

namespace cli {
namespace {

namespace fr = ferrule;

template <class Value>
void add_choice(CLI::App& command, const std::string& flag, Value& value,
                const std::vector<std::pair<std::string, Value>>& choices,
                const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto choose = [&value, choices](const std::string& name) {
    value = std::ranges::find(choices, name, &std::pair<std::string, Value>::first)->second;
  };
  command.add_option_function<std::string>(flag, choose, help)
      ->transform(CLI::IsMember(names, CLI::ignore_case))
      ->default_str(names.front());
}

template <class Enum>
std::vector<std::pair<std::string, Enum>> named(std::initializer_list<Enum> values) {
  std::vector<std::pair<std::string, Enum>> choices;
  for (const Enum value : values) choices.emplace_back(to_string(value), value);
  return choices;
}

void add_matrix(CLI::App& command, Arguments& arguments) {
  command
      .add_option("MATRIX", arguments.matrix,
                  "A Matrix Market or PETSc file, or poisson2d:M, poisson3d:M or diffusion3d:M")
      ->required();
  add_choice(command, "--petsc-numbers", arguments.petsc_numbers,
             {{"auto", fr::PetscNumbers::automatic},
              {"real", fr::PetscNumbers::real},
              {"complex", fr::PetscNumbers::complex}},
             "Whether a PETSc file's values are real or complex, which it does not say");
}

void add_precision(CLI::App& command, Arguments& arguments) {
  add_choice(command, "--precision", arguments.single_precision,
             {{"double", false}, {"single", true}}, "The precision to work in");
}

void add_json(CLI::App& command, Arguments& arguments) {
  command.add_flag("--json", arguments.json, "Print JSON");
}

void add_solve_options(CLI::App& command, Arguments& arguments) {
  using fr::Method;
  using fr::Precond;
  fr::SolveOptions& options = arguments.solve;
  command.add_option("--rhs", arguments.rhs,
                     "The right-hand side; otherwise the file's own, or A times ones");
  command.add_option("--output", arguments.output, "Where to write the solution");
  command.add_option("--device", arguments.device, "As 'ferrule devices' lists them")
      ->capture_default_str();
  command.add_option("--threads", arguments.threads, "CPU threads on host")
      ->check(CLI::Range(1, 4096));
  add_choice(
      command, "--method", options.method,
      named({Method::automatic, Method::cg, Method::minres, Method::bicgstab, Method::gmres}),
      "The Krylov method");
  add_choice(command, "--precond", options.precond,
             named({Precond::automatic, Precond::none, Precond::jacobi, Precond::block_jacobi,
                    Precond::chebyshev, Precond::amg}),
             "The preconditioner");
  command.add_option("--rtol", options.rtol, "The residual to reach, relative to b")
      ->capture_default_str();
  command.add_option("--atol", options.atol, "A residual that is small enough for any b")
      ->capture_default_str();
  command.add_option("--max-iterations", options.max_iterations, "Over all methods tried")
      ->capture_default_str();
  command.add_option("--restart", options.restart, "GMRES's iterations between restarts")
      ->capture_default_str();
  command.add_option("--block-size", options.block_size,
                     "The unknowns at a node; otherwise 1 for amg and 6 for block-jacobi");
  command.add_option("--near-null-space", arguments.near_null_space,
                     "For amg: a file whose columns are rigid-body modes or the like");
  command.add_flag("--constant-null-space", options.constant_null_space,
                   "A times ones is zero, as in a pure Neumann problem");
  command.add_flag("--profile", arguments.profile, "Print each kernel's time on standard error");
}

int parse_and_run(int argc, char** argv, const fr::Communicator& ranks) {
  Arguments arguments;
  CLI::App app("Solves sparse linear systems on CPUs and GPUs, with the same bits on each.",
               "ferrule");
  app.set_version_flag("--version", "ferrule " FERRULE_VERSION);
  app.require_subcommand(0, 1);

  CLI::App& devices = *app.add_subcommand("devices", "List the devices, best first");
  add_json(devices, arguments);

  CLI::App& inspect = *app.add_subcommand("inspect", "Describe a matrix");
  add_matrix(inspect, arguments);
  add_json(inspect, arguments);

  CLI::App& convert = *app.add_subcommand("convert", "Write a matrix in another format");
  add_matrix(convert, arguments);
  convert.add_option("OUT", arguments.output, "Ends in .mtx, .mtx.gz, .petsc or .petsc.gz")
      ->required();
  add_precision(convert, arguments);
  convert.add_flag("--petsc-64-bit-indices", arguments.write.petsc_64_bit_indices,
                   "For a PETSc built with them");

  CLI::App& solve = *app.add_subcommand("solve", "Solve A x = b");
  add_matrix(solve, arguments);
  add_solve_options(solve, arguments);
  add_precision(solve, arguments);
  add_json(solve, arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : bad_input;
  }
  ranks.together([&] {
    if (ranks.rank() == 0) check_outputs(arguments);
  });
  if (solve.parsed()) {
    arguments.ranks = ranks;
    ExitStatus status = done;
    ranks.together([&] { status = run_solve(arguments); });
    return status;
  }
  // The other commands need only one process.
  if (ranks.rank() != 0) return done;
  if (devices.parsed()) return run_devices(arguments);
  if (inspect.parsed()) return run_inspect(arguments);
  if (convert.parsed()) return run_convert(arguments);
  (void)std::fputs(app.help().c_str(), stderr);
  return bad_input;
}

}  // namespace

int fail(const char* message, ExitStatus status) {
  (void)std::fprintf(stderr, "ferrule: %s\n", message);
  return status;
}

int run(int argc, char** argv, const fr::Communicator& ranks) {
  // Passing a limit on file size is then an error like a full disk, and leaves no part behind.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = parse_and_run(argc, argv, ranks);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      return fail("cannot write to standard output", bad_input);
    }
    return status;
  } catch (const ferrule::FileError& error) {
    return fail(error.what(), bad_input);
  } catch (const ferrule::UsageError& error) {
    return fail(error.what(), bad_input);
  } catch (const ferrule::DeviceNotFound& error) {
    return fail(error.what(), error.is_unknown_name() ? bad_input : device_failure);
  } catch (const std::bad_alloc&) {
    return fail("out of memory on host", device_failure);
  } catch (const std::exception& error) {
    return fail(error.what(), device_failure);
  }
}

}  // namespace cli
