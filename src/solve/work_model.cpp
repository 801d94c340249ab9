#include "solve/work_model.hpp"

#include <cmath>

namespace ferrule::detail {
namespace {

double cost_of_numbers(bool is_complex) { return is_complex ? 3 : 1; }

// For each entry and for each row.
struct Cost {
  double entry = 0;
  double row = 0;
};

struct PreconditionerCost {
  Cost set_up{};
  Cost application{};
  int hierarchies = 0;
};

PreconditionerCost cost_of(Precond precond) {
  switch (precond) {
    case Precond::amg:
      return {{100, 400}, {7, 20}, 1};
    case Precond::ilu:
      return {{80, 200}, {2, 20}};
    // With the longer recurrence of its GMRES.
    case Precond::schur:
      return {{150, 600}, {6, 80}, 2};
    case Precond::ams:
      return {{200, 600}, {12, 60}, 4};
    default:
      return {};
  }
}

}  // namespace

double WorkModel::iteration(Method method, Precond precond) const {
  const Cost cost = cost_of(precond).application;
  const double product = (1 + cost.entry) * entries + cost.row * rows;
  const double work = method == Method::cg         ? product + 4 * rows
                      : method == Method::minres   ? product + 8 * rows
                      : method == Method::bicgstab ? 2 * product + 10 * rows
                                                   : product + 40 * rows;
  return cost_of_numbers(is_complex) * work;
}

double WorkModel::set_up(Precond precond) const {
  constexpr double coarsest_inverse = 3e6;
  const PreconditionerCost cost = cost_of(precond);
  return (cost.hierarchies > 0 ? cost_of_numbers(is_complex) : 1) *
         (cost.set_up.entry * entries + cost.set_up.row * rows +
          cost.hierarchies * coarsest_inverse);
}

FactorSize WorkModel::factors_of_plane_mesh() const {
  return {40 * rows, 30 * rows * std::sqrt(rows)};
}

// A costly factorisation repays a nested dissection.
double WorkModel::analysis(const FactorSize& guess) const {
  return 40 * entries + 500 * rows + smaller(guess.flops / 50, 200 * entries + 3000 * rows);
}

double WorkModel::factorisation(const FactorSize& size) const {
  return cost_of_numbers(is_complex) * (size.flops / 25 + 20 * size.entries);
}

double WorkModel::substitution(const FactorSize& size) const {
  return cost_of_numbers(is_complex) * (3 * size.entries + 100 * rows + 3 * entries);
}

}  // namespace ferrule::detail
