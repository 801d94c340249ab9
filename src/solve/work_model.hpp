#pragma once

// What the policy expects each choice to cost. The unit is one entry of a real sparse product, and
// the ratios are those of one core.

#include <ferrule/solve/options.hpp>

#include "precond/direct/factor_builder.hpp"

namespace ferrule::detail {

struct WorkModel {
  double rows = 0;
  double entries = 0;
  bool is_complex = false;

  // With any preconditioner but `direct`.
  double iteration(Method method, Precond precond) const;
  double set_up(Precond precond) const;

  // What is expected of a large matrix before a look at its graph. A solid mesh takes more.
  FactorSize factors_of_plane_mesh() const;
  double analysis(const FactorSize& guess) const;
  double factorisation(const FactorSize& size) const;
  double substitution(const FactorSize& size) const;
};

}  // namespace ferrule::detail
