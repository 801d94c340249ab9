#pragma once

#include <optional>

#include "precond/direct/factor_builder.hpp"
#include "precond/direct/factors.hpp"
#include "precond/direct/survey.hpp"

namespace ferrule::detail {

// Factors one pattern for one set of values after another. It chooses the method, tries each result
// on a system with a known solution, and pivots more carefully if that shows it to be unstable.
template <Number T>
class Factorisation {
 public:
  explicit Factorisation(DirectOptions options) : options_(std::move(options)) {}

  // The matrix is in one process. A run analyses it, unless that has just been done.
  FactorSize analyse(Context& ctx, SparseMap<T>& a);
  Factors<T> run(Context& ctx, SparseMap<T>& a, FactorReport& report);

  // The bound on a pivot is absolute, so this scales the whole matrix up. A pivot that is replaced
  // even then becomes epsilon.
  void keep_small_pivots(bool keeps) { lift_ = !keeps ? 0 : Limits<Real<T>>::single ? 6 : 13; }

 private:
  struct Outcome {
    Factors<T> factors;
    Inertia inertia;
    double error;  // the relative residual of the trial, in the scaled system
  };

  void analyse_for(Context& ctx, const Survey& survey, Factoring factoring);
  Outcome factor_after_analysis(Context& ctx, SparseMap<T>& a);
  void delay_unstable_pivots(Context& ctx, SparseMap<T>& a, Outcome& outcome);
  bool is_worth_a_search(Context& ctx, const Outcome& outcome) const;
  void pivot_by_search(Context& ctx, SparseMap<T>& a, Outcome& outcome);
  FactorSize size() const;
  void make_structure(const Context& ctx);
  Outcome factor_and_try(Context& ctx, SparseMap<T>& a);
  void describe(const Outcome& outcome, FactorReport& report) const;

  DirectOptions options_;
  Factoring factoring_ = Factoring::general;
  std::optional<Analysis> analysis_;
  std::shared_ptr<const Structure> structure_;
  Index delayed_pivots_ = 0;
  int lift_ = 0;
  bool is_fresh_ = false;  // the analysis has not yet served
  bool is_finite_ = true;  // the values that it was made for
  double analysis_seconds_ = 0;
  double first_error_ = 0;  // with the values that were analysed
  double factor_seconds_ = 0;
};

}  // namespace ferrule::detail
