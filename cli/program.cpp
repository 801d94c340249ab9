
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <set>

#include "commands.hpp"
#include "report.hpp"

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

// The options that have a flag of their own, besides --set.
bool has_flag(const std::string& key) {
  const std::set<std::string> keys{
      "method",         "precond", "rtol",       "atol",
      "max_iterations", "restart", "block_size", "constant_null_space"};
  return keys.contains(key);
}

void add_flag_for(CLI::App& command, const fr::OptionInfo& option, fr::OptionMap& given) {
  std::string flag = "--" + option.key;
  std::ranges::replace(flag, '_', '-');
  const auto take = [&given, flag, key = option.key](const auto& value) {
    try {
      fr::SolveOptions trial;
      fr::set_option(trial, key, given[key] = format_text("{}", value));
    } catch (const fr::UsageError& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  if (option.type == "boolean") {
    command.add_flag_function(flag, [take](std::int64_t count) { take(count > 0); }, option.help);
    return;
  }
  CLI::Option* added =
      option.type == "integer" ? command.add_option_function<fr::Index>(flag, take, option.help)
      : option.type == "real"  ? command.add_option_function<double>(flag, take, option.help)
                               : command.add_option_function<std::string>(flag, take, option.help)
                                     ->type_name("{" + option.range + "}");
  added->default_str(option.default_value);
}

void add_solve_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--rhs", arguments.rhs,
                     "One or more columns; otherwise the file's own, or A times ones");
  command.add_option("--output", arguments.output, "Where to write the solution");
  command.add_option("--plot", arguments.plot, "Where to draw the residual's history, as SVG");
  command.add_option("--device", arguments.device, "As 'ferrule devices' lists them")
      ->capture_default_str();
  command.add_option("--threads", arguments.threads, "CPU threads on host")
      ->check(CLI::Range(1, 4096));
  for (const fr::OptionInfo& option : fr::option_table()) {
    if (has_flag(option.key)) add_flag_for(command, option, arguments.settings.by_flag);
  }
  command
      .add_option("--set", arguments.settings.by_key,
                  "Any option that 'ferrule options' lists; it may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--near-null-space", arguments.near_null_space,
                     "For amg: a file whose columns are rigid-body modes or the like");
  CLI::Option* coordinates = command.add_option(
      "--coordinates", arguments.coordinates,
      "A file with a row for each node or each unknown, and a column for each axis");
  command.add_option("--fields", arguments.fields,
                     "A file with each unknown's field, from 0; a multiplier has the highest");
  command
      .add_option("--gradient", arguments.gradient,
                  "For ams: the discrete gradient, with a column for each node")
      ->needs(coordinates);
  CLI::Option* transpose =
      command.add_flag("--transpose", arguments.transpose, "Solve with the transpose of A");
  command.add_flag("--adjoint", arguments.adjoint, "Solve with the conjugate transpose of A")
      ->excludes(transpose);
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

  CLI::App& options = *app.add_subcommand("options", "List the options that solve's --set takes");
  add_json(options, arguments);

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
  if (options.parsed()) return run_options(arguments);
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
