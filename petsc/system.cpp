#include "system.hpp"

#include <petsc/private/pcimpl.h>

#include <algorithm>
#include <atomic>
#include <ferrule/mpi.hpp>
#include <sstream>

#include "errors.hpp"
#include "runtime/format_text.hpp"
#include "solve/for_other_solvers.hpp"

namespace ferrule::petsc {

using detail::format_text;

System* System::of(PC pc) {
  PetscBool is_ours = PETSC_FALSE;
  check(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(pc), type_name, &is_ours));
  return is_ours == PETSC_TRUE ? static_cast<System*>(pc->data) : nullptr;
}

void System::read_options(PetscObject object) {
  const std::string start =
      std::string(object->prefix != nullptr ? object->prefix : "") + "ferrule_";
  const auto value_of = [&](const std::string& name) -> std::optional<std::string> {
    const char* value = nullptr;
    PetscBool is_set = PETSC_FALSE;
    check(PetscOptionsFindPair(object->options, nullptr, ("-" + start + name).c_str(), &value,
                               &is_set));
    if (is_set == PETSC_FALSE) return std::nullopt;
    return value != nullptr ? value : "true";
  };
  OptionMap options = settings_.options;
  for (const OptionInfo& option : option_table()) {
    std::string without_dots = option.key;
    std::ranges::replace(without_dots, '.', '_');
    for (const std::string& name : {option.key, without_dots}) {
      if (const auto value = value_of(name)) options[option.key] = *value;
    }
  }
  const std::string device = value_of("device").value_or(settings_.device);

  // What is left with our prefix is misspelt, and the table then names the nearest key.
  PetscInt count = 0;
  char** names = nullptr;
  char** values = nullptr;
  check(PetscOptionsLeftGet(object->options, &count, &names, &values));
  for (PetscInt k = 0; k < count; ++k) {
    if (const std::string name = names[k]; name.starts_with(start))
      options[name.substr(start.size())] = values[k] != nullptr ? values[k] : "true";
  }
  check(PetscOptionsLeftRestore(object->options, &count, &names, &values));
  SolveOptions tried;
  for (const auto& [key, value] : options) set_option(tried, key, value);
  set({device, options});
}

void System::set(const Settings& settings) {
  if (settings == settings_) return;
  if (settings.device != settings_.device && ctx_)
    throw UsageError("the device cannot change after the first set-up");
  settings_ = settings;
  start_anew();
}

void System::set_coordinates(int axes, Index points, const PetscReal* coordinates) {
  if (axes < 1 || axes > 3) throw UsageError("coordinates have from 1 to 3 axes");
  axes_ = axes;
  coordinates_.assign(coordinates, coordinates + axes * points);
  start_anew();
}

void System::start_anew() {
  preconditioner_.reset();
  static std::atomic<Index> generations{0};
  generation_ = ++generations;
}

void System::follow(Mat matrix) {
  if (!ctx_) {
    MPI_Comm comm = PetscObjectComm(reinterpret_cast<PetscObject>(matrix));
    ranks_ = mpi::communicator(comm);
    ctx_ = ranks_.make_context(settings_.device);
  }
  const Mirror::Change change = mirror_.follow(*ctx_, ranks_, matrix);
  if (change == Mirror::Change::values) is_refreshed_ = false;
  if (change != Mirror::Change::pattern) return;
  start_anew();
  PetscInt block_size = 1;
  check(MatGetBlockSize(matrix, &block_size));
  block_size_ = block_size > 1 && block_size <= max_block_size ? static_cast<int>(block_size) : 0;
  modes_ = modes_of(*ctx_, matrix, mirror_.get().row_layout());
}

Context& System::ctx() {
  if (!ctx_) throw UsageError("the solver has no matrix yet");
  return *ctx_;
}

SolveOptions System::options(SolveOptions usual) const {
  usual.block_size = block_size_;
  for (const auto& [key, value] : settings_.options) set_option(usual, key, value);
  return usual;
}

SystemHints<Value> System::hints() {
  SystemHints<Value> hints;
  for (const Vector<Value>& mode : modes_) hints.near_null_space.push_back(mode.clone(ctx()));
  if (axes_ == 0) return hints;
  const Layout points = Layout::from_local_size(ranks_, std::ssize(coordinates_) / axes_);
  hints.coordinates = detail::split_into_axes(points, axes_, coordinates_.data());
  return hints;
}

const Preconditioner<Value>& System::preconditioner() {
  if (!preconditioner_) {
    preconditioner_ = detail::make_lone_preconditioner(ctx(), matrix(),
                                                       options(default_options<Value>()), hints());
  } else if (!is_refreshed_) {
    preconditioner_->refresh(ctx());
  }
  is_refreshed_ = true;
  return *preconditioner_;
}

std::string System::describe() const {
  std::string text = format_text("device: {}\n", ctx_ ? ctx_->device().name() : settings_.device);
  for (const auto& [key, value] : settings_.options)
    text += format_text("option: {}={}\n", key, value);
  if (!preconditioner_) return text;
  const PreconditionerReport& report = preconditioner_->report();
  return text + format_text("preconditioner: {}\n", report.name) +
         describe_set_up(report.levels, report.factors);
}

std::string describe_set_up(const std::vector<MultigridLevel>& levels,
                            const FactorReport& factors) {
  std::string text;
  for (std::size_t k = 0; k < levels.size(); ++k)
    text += format_text("level {}: {} rows, {} entries\n", k, levels[k].rows, levels[k].nnz);
  if (!factors.kind.empty())
    text += format_text("factors: {}, {} entries\n", factors.kind, factors.entries);
  return text;
}

void view_text(PetscViewer viewer, const std::string& lines) {
  PetscBool is_text = PETSC_FALSE;
  check(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(viewer), PETSCVIEWERASCII, &is_text));
  std::istringstream stream(is_text == PETSC_TRUE ? lines : "");
  for (std::string line; std::getline(stream, line);)
    check(PetscViewerASCIIPrintf(viewer, "  %s\n", line.c_str()));
}

}  // namespace ferrule::petsc
