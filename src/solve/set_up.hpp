#pragma once

#include <ferrule/solve/options.hpp>
#include <optional>

#include "solve/krylov.hpp"
#include "solve/multigrid/multigrid.hpp"
#include "solve/penalty_rows.hpp"

namespace ferrule::detail {

// What a solver derives from one set of the operator's values, and keeps between solves.
template <Number T>
class SetUp {
 public:
  SetUp(Context& ctx, const Operator<T>& a, const std::optional<Operator<T>>& preconditioner,
        const SolveOptions& options, Workspace<T>& work, Multigrid<T>& multigrid);

  // The methods to try, best first.
  const std::vector<Method>& candidates() const { return candidates_; }
  Precond precond() const { return precond_; }
  bool is_hermitian() const { return is_hermitian_; }
  const PenaltyRows<T>* penalty() const { return penalty_.get(); }

  // Builds the preconditioner that suits the method, unless it is in place.
  void precondition_for(Context& ctx, Method method);

  // Scales r by a power of two, so that the method's products neither overflow nor underflow, and
  // returns the exponent. It may overwrite e.
  int scale_residual(Context& ctx, double norm);

 private:
  int measure_safe_exponent(Context& ctx);
  bool multigrid_pays(Context& ctx, bool is_hermitian_known);
  Vector<T> inverse_diagonal(Context& ctx, bool positive) const;

  const SolveOptions& options_;
  Workspace<T>& work_;
  Multigrid<T>& multigrid_;  // outlives the set-up, since it serves new values too
  std::optional<Operator<T>> user_preconditioner_;
  std::unique_ptr<PenaltyRows<T>> penalty_;
  std::optional<Vector<T>> diagonal_;
  bool is_hermitian_ = false;
  std::vector<Method> candidates_;
  Precond precond_;

  std::optional<bool> built_positive_;
  std::optional<int> safe_exponent_;
};

}  // namespace ferrule::detail
