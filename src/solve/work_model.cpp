#include "solve/work_model.hpp"

namespace ferrule::detail {
namespace {

double cost_of_numbers(bool is_complex) { return is_complex ? 3 : 1; }

}  // namespace

double WorkModel::iteration(Method method, Precond precond) const {
  const double product = entries + (precond == Precond::amg   ? 7 * entries + 20 * rows
                                    : precond == Precond::ilu ? 2 * entries + 20 * rows
                                                              : 0);
  const double work = method == Method::cg         ? product + 4 * rows
                      : method == Method::minres   ? product + 8 * rows
                      : method == Method::bicgstab ? 2 * product + 10 * rows
                                                   : product + 40 * rows;
  return cost_of_numbers(is_complex) * work;
}

double WorkModel::multigrid_set_up() const {
  constexpr double coarsest_inverse = 3e6;
  return cost_of_numbers(is_complex) * (100 * entries + 400 * rows + coarsest_inverse);
}

double WorkModel::incomplete_set_up() const { return 80 * entries + 200 * rows; }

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
