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

  // With Jacobi, multigrid or ilu.
  double iteration(Method method, Precond precond) const;
  double multigrid_set_up() const;

  double incomplete_set_up() const;

  double analysis(const FactorSize& guess) const;
  double factorisation(const FactorSize& size) const;
  double substitution(const FactorSize& size) const;
};

}  // namespace ferrule::detail
