#include <cstdlib>
#include <filesystem>

#include "commands.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;

// A terminal or a pipe may serve twice, and loses nothing by it.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return resolved(a) == resolved(b);
}

void require_other_file(const std::string& output, const std::string& other, const char* role) {
  if (other.empty() || !is_same_file(output, other)) return;
  throw ferrule::FileError(output + ": cannot write: it is the same file as " + role + " " + other);
}

void check_output(const std::string& output, const Arguments& arguments) {
  ferrule::detail::require_writable(output);
  if (std::error_code error; !fs::exists(output, error)) return;
  require_other_file(output, arguments.matrix, "the matrix");
  require_other_file(output, arguments.rhs, "--rhs");
  require_other_file(output, arguments.near_null_space, "--near-null-space");
  require_other_file(output, arguments.coordinates, "--coordinates");
  require_other_file(output, arguments.fields, "--fields");
  require_other_file(output, arguments.gradient, "--gradient");
}

}  // namespace

void check_outputs(const Arguments& arguments) {
  if (!arguments.output.empty()) check_output(arguments.output, arguments);
  if (!arguments.plot.empty()) {
    check_output(arguments.plot, arguments);
    require_other_file(arguments.plot, arguments.output, "the output");
  }
  const char* trace = std::getenv("FERRULE_TRACE");
  if (trace == nullptr || *trace == '\0') return;
  check_output(trace, arguments);
  require_other_file(trace, arguments.output, "the output");
  require_other_file(trace, arguments.plot, "the plot");
}

}  // namespace cli
