#pragma once

#include <deque>

#include "solve/correction.hpp"
#include "solve/policy.hpp"

namespace ferrule::detail {

// What a solver keeps between solves. Its functions are collective.
template <Number T>
class SetUp {
 public:
  // All four outlive it.
  SetUp(const Operator<T>& a, const std::optional<Operator<T>>& user_m, const SolveOptions& options,
        const Hints<T>& hints);

  // Renews what rests on A or on the user's preconditioner, if either has changed.
  void follow_changes(Context& ctx);

  Policy<T>& policy() { return *policy_; }
  Index monitor_interval() const { return monitor_interval_; }
  // Of A, or of Aᴴ.
  Problem<T>& problem(Context& ctx, bool is_adjoint);
  Correction<T>& correction(Index column);

  // Builds the step's preconditioner, unless it has it. If the policy has chosen one that proves
  // useless or too large, it returns the step that replaces it.
  Step prepare(Context& ctx, Step step);
  // With the latest preconditioner.
  const std::shared_ptr<PreconditionedSystem<T>>& system(Context& ctx, bool is_adjoint);
  void describe(SolveResult& result) const;

 private:
  struct Side {
    std::optional<Problem<T>> problem;
    std::shared_ptr<PreconditionedSystem<T>> system;
  };

  ProcessGroup* group() const { return group_of(a_.row_layout()); }
  void forget_preconditioner();
  void build(Context& ctx, const Step& step);
  std::unique_ptr<Builder<T>> make_builder(const Step& step) const;
  FactorBuilder<T>& factor_builder();

  const Operator<T>& a_;
  const std::optional<Operator<T>>& user_m_;
  const SolveOptions& options_;
  const Hints<T>& hints_;

  // For these versions of A and of the user's preconditioner:
  std::uint64_t a_version_ = 0;
  std::uint64_t m_version_ = 0;
  Side plain_;
  Side adjoint_;
  std::optional<Policy<T>> policy_;
  std::optional<Operator<T>> m_;  // none for the identity
  PreconditionerReport report_;
  bool m_is_current_ = false;

  // These serve new values too.
  Index monitor_interval_;
  std::deque<Correction<T>> corrections_;
  std::optional<Step> built_for_;
  std::unique_ptr<Builder<T>> builder_;
  // The policy has it analyse while another preconditioner is at work.
  std::unique_ptr<Builder<T>> factor_builder_;
};

}  // namespace ferrule::detail
