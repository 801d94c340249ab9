#include "source.hpp"

#include <unistd.h>

namespace cli {

Source::Source(const std::string& name, const Arguments& arguments) : name_(name) {
  if (ferrule::is_model_problem(name) && access(name.c_str(), F_OK) != 0) return;
  const auto show_progress = [this](double share) {
    status_.show("reading " + std::to_string(static_cast<int>(100 * share)) + "%");
  };
  const std::string& warning =
      file_
          .emplace(name,
                   ferrule::ReadOptions{arguments.petsc_numbers, show_progress, arguments.ranks})
          .info()
          .warning;
  if (!warning.empty()) print_warning(name + ": " + warning);
}

void Source::refuse_size(const std::string& cause) const {
  const ferrule::Index line = file_ ? file_->info().size_line : 0;
  throw ferrule::FileError(name_ + (line > 0 ? ":" + std::to_string(line) : "") + ": " + cause);
}

void open_file(std::optional<Source>& source, const char* option, const std::string& name,
               const Arguments& arguments) {
  if (name.empty() || source.emplace(name, arguments).file() != nullptr) return;
  throw ferrule::UsageError(name + ": " + option + " takes a file");
}

}  // namespace cli
