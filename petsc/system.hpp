#pragma once

#include <petscksp.h>

#include <ferrule/solve/solver.hpp>

#include "conversions.hpp"

namespace ferrule::petsc {

// What the user has chosen with -ferrule_ options.
struct Settings {
  std::string device = "auto";
  OptionMap options;

  bool operator==(const Settings&) const = default;
};

inline constexpr const char* type_name = "ferrule";

// What a PC of our type holds, and a KSP of our type uses: the options, the device, and the
// matrix that preconditioners are made from. Its functions are collective.
class System {
 public:
  // Null unless the PC has our type.
  static System* of(PC pc);

  // Takes those named -PREFIXferrule_KEY.
  void read_options(PetscObject object);
  const Settings& settings() const { return settings_; }
  void set(const Settings& settings);
  void set_coordinates(int axes, Index points, const PetscReal* coordinates);

  // Takes the matrix's present entries.
  void follow(Mat matrix);
  // The ranks and the device are known once it has followed a matrix.
  const Communicator& ranks() const { return ranks_; }
  Context& ctx();
  const Operator<Value>& matrix() const { return mirror_.get(); }
  // It changes whenever what rests on the matrix, the options or the hints must be made anew, to a
  // value that no system has had.
  Index generation() const { return generation_; }

  // With the user's options on top.
  SolveOptions options(SolveOptions usual) const;
  SystemHints<Value> hints();
  // It is made or refreshed only when it is asked for.
  const Preconditioner<Value>& preconditioner();

  // The device, the options, and the preconditioner if there is one.
  std::string describe() const;

 private:
  void start_anew();

  Settings settings_;
  Communicator ranks_;
  std::optional<Context> ctx_;
  Mirror mirror_;
  int block_size_ = 0;
  int axes_ = 0;
  std::vector<double> coordinates_;
  std::vector<Vector<Value>> modes_;
  std::optional<Preconditioner<Value>> preconditioner_;
  bool is_refreshed_ = false;
  Index generation_ = 0;
};

// For -ksp_view.
std::string describe_set_up(const std::vector<MultigridLevel>& levels, const FactorReport& factors);
void view_text(PetscViewer viewer, const std::string& lines);

PetscErrorCode create_pc(PC pc);
PetscErrorCode create_ksp(KSP ksp);

}  // namespace ferrule::petsc
