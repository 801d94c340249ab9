#pragma once

#include <optional>

#include "linalg/sparse/sparse_map.hpp"
#include "precond/direct/factors.hpp"

namespace ferrule::detail {

// Factors one pattern for one set of values after another. It chooses the method, tries each result
// on a system with a known solution, and pivots more carefully if that shows it to be unstable.
template <Number T>
class Factorisation {
 public:
  explicit Factorisation(DirectOptions options) : options_(std::move(options)) {}

  // The matrix is in one process.
  Factors<T> run(Context& ctx, SparseMap<T>& a, FactorReport& report);
  void limit_flops(double flops) { most_flops_ = flops; }

 private:
  struct Outcome {
    Factors<T> factors;
    Inertia inertia;
    double error;  // the relative residual of the trial, in the scaled system
  };

  Outcome analyse_and_factor(Context& ctx, SparseMap<T>& a, bool is_hermitian);
  void delay_unstable_pivots(Context& ctx, SparseMap<T>& a, Outcome& outcome);
  double flops() const;
  void make_structure(const Context& ctx);
  Outcome factor_and_try(Context& ctx, SparseMap<T>& a);
  void describe(const Outcome& outcome, FactorReport& report) const;

  DirectOptions options_;
  double most_flops_ = Limits<double>::infinity;
  Factoring factoring_ = Factoring::general;
  std::optional<Analysis> analysis_;
  std::shared_ptr<const Structure> structure_;
  double first_error_ = 0;  // with the values that were analysed
  double factor_seconds_ = 0;
};

}  // namespace ferrule::detail
