#pragma once

#include "solve/checked_solve.hpp"
#include "solve/set_up.hpp"

namespace ferrule::detail {

// Takes up to `most_shared_columns` right-hand sides through the policy's steps, together.
template <Number T>
class Stepping {
 public:
  Stepping(Context& ctx, SetUp<T>& set_up, const std::optional<Operator<T>>& user_m,
           const SolveOptions& options, bool is_adjoint)
      : ctx_(ctx), set_up_(set_up), user_m_(user_m), options_(options), is_adjoint_(is_adjoint) {}

  // Fills the results, but for their times.
  void solve(std::span<const Vector<T>* const> b, std::span<Vector<T>* const> x,
             std::span<SolveResult> results);
  // The time that went into preconditioners.
  double set_up_seconds() const { return set_up_seconds_; }

  // Null unless the monitor is running.
  std::optional<Vector<T>> current_solution(Context& ctx);

 private:
  Step prepare(const Step& step);
  void attempt(const Step& step, std::span<CheckedSolve<T>* const> columns);
  void take_steps(Step step);
  void describe(SolveResult& result) const;
  void add_notes(SolveResult& result) const;

  Context& ctx_;
  SetUp<T>& set_up_;
  const std::optional<Operator<T>>& user_m_;
  const SolveOptions& options_;
  bool is_adjoint_;
  std::deque<CheckedSolve<T>> columns_;
  double set_up_seconds_ = 0;
  int restart_ = 0;  // of the latest attempt
};

}  // namespace ferrule::detail
