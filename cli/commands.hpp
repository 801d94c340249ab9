#pragma once

#include <cstdint>
#include <ferrule/io/files.hpp>
#include <ferrule/solve/options.hpp>
#include <string>

namespace cli {

enum ExitStatus : std::uint8_t { done = 0, not_converged = 1, bad_input = 2, device_failure = 3 };

// The solver's options, as text.
struct Settings {
  std::vector<std::string> by_key;  // KEY=VALUE
  ferrule::OptionMap by_flag;       // these override the others

  ferrule::SolveOptions applied_to(ferrule::SolveOptions options) const;
};

struct Arguments {
  ferrule::Communicator ranks;
  std::string matrix;
  std::string rhs;
  std::string near_null_space;
  std::string coordinates;
  std::string fields;
  std::string gradient;
  std::string output;
  std::string plot;
  std::string device = "auto";
  int threads = 0;
  bool single_precision = false;
  bool transpose = false;
  bool adjoint = false;
  bool json = false;
  bool profile = false;
  ferrule::PetscNumbers petsc_numbers = ferrule::PetscNumbers::automatic;
  ferrule::WriteOptions write;
  Settings settings;
};

// The whole program. It throws nothing.
int run(int argc, char** argv, const ferrule::Communicator& ranks);

// Prints the message, and returns the status.
int fail(const char* message, ExitStatus status);

// Throws `FileError` for an output that cannot be written, or that would replace an input.
void check_outputs(const Arguments& arguments);

ExitStatus run_devices(const Arguments& arguments);
ExitStatus run_options(const Arguments& arguments);
ExitStatus run_inspect(const Arguments& arguments);
ExitStatus run_convert(const Arguments& arguments);
ExitStatus run_solve(const Arguments& arguments);

}  // namespace cli
