#pragma once

#include <ferrule/solve/options.hpp>

#include "solve/measurements.hpp"
#include "solve/penalty_rows.hpp"

namespace ferrule::detail {

// What is known of one set of an operator's values. What costs a pass of its own is measured when
// it is first asked for, which is collective.
template <Number T>
class Problem {
 public:
  Problem(Context& ctx, const Operator<T>& a, const SolveOptions& options, PenaltyRules rules);

  const Layout& layout() const { return given_.row_layout(); }
  Index rows() const { return given_.rows(); }

  LinearMap<T>& given() const { return map_of(given_); }
  // What the methods and preconditioners work on: A without its penalty rows.
  const Operator<T>& reduced() const { return penalty_ ? penalty_->reduced() : given_; }
  // Null if there are none.
  const PenaltyRows<T>* penalty() const { return penalty_.get(); }
  // Of the reduced matrix, if it is sparse.
  const std::optional<RowSummary>& summary() const { return summary_; }

  // Each row's largest modulus. Null where they are so alike that a residual which meets the
  // tolerance also does with its rows scaled.
  const Array<Real<T>>* row_scales() const { return row_scales_ ? &*row_scales_ : nullptr; }

  bool is_hermitian(Context& ctx);
  // Without measuring it.
  bool is_known_hermitian() const { return is_hermitian_.value_or(false); }
  bool has_diagonal(Context& ctx) { return diagonal_signs(ctx).has_value(); }
  // A definite matrix's diagonal has one sign.
  bool may_be_definite(Context& ctx);
  // In a sparse matrix's row that is not empty.
  bool has_zero_on_diagonal() const { return summary_ && summary_->zero_diagonals > 0; }
  // Whether the entries show that A·1 = 0, to within rounding.
  bool has_balanced_rows() const;
  // For any operator.
  bool annihilates_constants(Context& ctx);

 private:
  const std::optional<Both<Index>>& diagonal_signs(Context& ctx);

  Operator<T> given_;
  std::unique_ptr<PenaltyRows<T>> penalty_;
  std::optional<RowSummary> summary_;
  std::optional<Array<Real<T>>> row_scales_;

  std::optional<bool> is_hermitian_;
  std::optional<bool> annihilates_constants_;
  bool has_counted_signs_ = false;
  std::optional<Both<Index>> signs_;
};

}  // namespace ferrule::detail
