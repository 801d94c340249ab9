#pragma once

#include "solve/first_choices.hpp"
#include "solve/supervisor.hpp"
#include "solve/work_model.hpp"

namespace ferrule::detail {

struct Step {
  Method method;
  Precond precond;
  std::string why{};
  Index most_iterations = no_index;
  // Whether the solve goes back to its first x.
  bool starts_over = false;
  int restart = 0;  // the least for GMRES
  // Whether it is likely to gain nothing.
  bool is_long_shot = false;
  bool keeps_small_pivots = false;  // for `direct`

  // The option that MINRES needs set, or null.
  const char* option_for_definiteness() const {
    if (method != Method::minres) return nullptr;
    return precond == Precond::jacobi  ? "jacobi.absolute"
           : precond == Precond::schur ? "schur.block_diagonal"
                                       : nullptr;
  }
};

// What to try next, for one set of values. It starts with the cheapest thing that is likely to
// work, and moves on once the rate so far predicts more work than a stronger preconditioner takes.
// It counts work and reads no clock, so its choice is the same on every device. Its functions are
// collective.
template <Number T>
class Policy final : public Supervisor {
 public:
  struct Inputs {
    Problem<T>& problem;
    const std::optional<Operator<T>>& user_m;
    const SolveOptions& options;
    const Hints<T>& hints;
    std::function<FactorBuilder<T>&()> factor_builder;
  };

  // `earlier` is what it had moved on to for earlier values, or `automatic`.
  Policy(Context& ctx, Inputs inputs, Precond earlier);

  // For that many right-hand sides.
  Step first_step(Context& ctx, Index columns, bool is_adjoint);
  // Counts an attempt's iterations, summed over its columns.
  void count(Index iterations);
  struct Failure {
    Reason reason;
    Index columns;  // that are left
    bool is_at_precision;
    bool seems_singular;
  };
  std::optional<Step> next_step(Context& ctx, const Failure& failure);
  // In place of a step whose preconditioner has proved useless or too large.
  Step step_without(Context& ctx, Precond precond, const std::string& cause);

  // Whether it may replace the step's preconditioner.
  bool supervises() const;
  bool has_chosen(Precond precond) const {
    return precond == precond_ && inputs_.options.precond == Precond::automatic;
  }
  Precond moved_to() const { return moved_to_; }
  // Why A cannot be factored, if that has shown.
  const std::string& refusal() const { return refusal_; }

  Index next_checkpoint(Index done) const override;
  void consider(Context& ctx, Index done, double remaining) override;
  bool has_moved_on() const override { return pending_.has_value(); }

 private:
  struct Candidate {
    Precond precond;
    double set_up;
    double each_solve;
    // It waits for this share of its work to be spent, and this multiple of it to be in prospect.
    double trial_share;
    double margin = 1;

    double work(Index columns) const { return set_up + each_solve * static_cast<double>(columns); }
  };
  // How much is known of a factorisation's size.
  enum class Knowledge : std::uint8_t { none, guess, analysis };

  void use(Context& ctx, Precond precond);
  Step step(std::string why) const;
  Step move_to(Context& ctx, Precond precond, std::string why);

  std::optional<Step> step_for_singular_factors(Context& ctx);
  Step fall_back_on_jacobi(Context& ctx, std::size_t method, std::string why);

  std::size_t first_method() const;
  bool is_large() const { return inputs_.problem.rows() >= fewest_large_rows; }
  bool may_use_scalable() const { return !outlook_ || outlook_->precond != Precond::none; }
  Candidate scalable_candidate() const;
  std::optional<Candidate> cheapest_candidate() const;
  // Finds out more about the cheapest while it passes the test, and returns it if it still does.
  std::optional<Precond> find_candidate(Context& ctx,
                                        const std::function<bool(const Candidate&)>& test);
  std::optional<Precond> find_better(Context& ctx, double spent, double remaining);
  void learn_about_factors(Context& ctx);
  double iteration_work() const;

  Inputs inputs_;
  WorkModel model_;
  bool is_free_ = false;  // to change the preconditioner
  Precond precond_ = Precond::none;
  Precond moved_to_ = Precond::automatic;
  MethodChoice choice_{};
  std::size_t method_ = 0;

  std::optional<Outlook> outlook_;  // measured when it matters
  bool may_use_ilu_ = false;
  std::size_t jacobi_method_ = 0;  // that Jacobi had come to
  bool may_factor_ = false;
  Knowledge knowledge_ = Knowledge::none;
  FactorSize factor_size_;
  std::string refusal_;
  bool keeps_small_pivots_ = false;

  // Of the present solve:
  Index columns_ = 1;
  bool is_adjoint_ = false;
  double spent_ = 0;
  std::optional<Step> pending_;
  bool has_left_factors_ = false;  // for this b alone
  // Of all solves with the present preconditioner:
  double total_spent_ = 0;
  Index solved_columns_ = 0;
};

}  // namespace ferrule::detail
