// Keeps the set-up between solves, and takes each solve through the policy's steps.

#include <ferrule/runtime/profile.hpp>
#include <ferrule/solve/solver.hpp>

#include "linalg/number_types.hpp"
#include "precond/direct/too_costly.hpp"
#include "runtime/agreement.hpp"
#include "runtime/clock.hpp"
#include "runtime/format_text.hpp"
#include "solve/checked_solve.hpp"
#include "solve/options.hpp"
#include "solve/policy.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr double no_flop_limit = Limits<double>::infinity;

}  // namespace

template <Number T>
class SolverState {
 public:
  SolverState(const Operator<T>& a, std::optional<Operator<T>> m, const SolveOptions& options)
      : a_(a), user_m_(std::move(m)), options_(options), hints_{options.block_size} {
    collectively(group(), [&] { validate(options, user_m_.has_value()); });
    require_system("solve", a, user_m_);
  }

  SolveResult solve(Context& ctx, const Vector<T>& b, Vector<T>& x) {
    require_idle();
    require_layout("solve: b", a_.row_layout(), b.layout());
    require_layout("solve: x", a_.row_layout(), x.layout());
    collectively(group(), [&] { require_distinct("solve", {storage_of(b), storage_of(x)}); });
    // A solve inside another's operator is not subject to that one's gate.
    const Gate ungated(ctx, nullptr);
    is_solving_ = true;
    const std::shared_ptr<void> at_end(nullptr, [this](void*) {
      is_solving_ = false;
      checked_ = nullptr;
    });
    try {
      return make_together(a_.row_layout().communicator(), [&] { return run(ctx, b, x); });
    } catch (...) {
      // Half-made set-up, or arrays that a failed kernel wrote, must not serve the next solve.
      set_up_.reset();
      throw;
    }
  }

  void set_near_null_space(std::vector<Vector<T>> vectors) {
    require_idle();
    hints_.set_near_null_space(a_.row_layout(), std::move(vectors));
    set_up_.reset();
  }

  void set_tolerance(double rtol, double atol) {
    require_idle();
    validate({.rtol = rtol, .atol = atol}, false);
    options_.rtol = rtol;
    options_.atol = atol;
  }

  Vector<T> current_solution(Context& ctx) const {
    std::optional<Vector<T>> x =
        checked_ != nullptr ? checked_->current_solution(ctx) : std::nullopt;
    if (!x) throw UsageError("only a monitor can ask for the current solution");
    return std::move(*x);
  }

 private:
  struct SetUp {
    SetUp(const Layout& layout, const SolveOptions& options) : correction(layout, options) {}

    // For the versions of A and of the user's preconditioner.
    std::uint64_t a_version = 0;
    std::uint64_t m_version = 0;
    std::optional<Problem<T>> problem;
    Plan plan;
    std::optional<Operator<T>> m;  // none for the identity
    PreconditionerReport report;
    bool m_is_current = false;

    // These serve new values too.
    Index monitor_interval = no_index;
    bool has_factored = false;  // by the policy's choice
    Correction<T> correction;
    std::optional<Step> built_for;
    std::unique_ptr<Builder<T>> builder;
  };

  ProcessGroup* group() const { return group_of(a_.row_layout()); }

  void require_idle() const {
    if (is_solving_) throw UsageError("a solver cannot be used from within its own solve");
  }

  SolveResult run(Context& ctx, const Vector<T>& b, Vector<T>& x) {
    SolveResult result;
    Clock::time_point start = Clock::now();
    require_same_on_all_ranks();
    update_set_up(ctx);
    result.setup_seconds = seconds_since(start);

    start = Clock::now();
    const ProfileScope scope(ctx, "solve");
    SetUp& set_up = *set_up_;
    result.method = set_up.plan.steps.front().method;
    CheckedSolve<T> checked(ctx, *set_up.problem, set_up.correction, options_,
                            set_up.monitor_interval, b, x, result);
    checked_ = &checked;
    const std::optional<Reason> at_start = checked.reason_at_start();
    std::string note;
    const Findings findings = checked.finish(at_start ? *at_start : take_steps(ctx, result, note));
    describe_set_up(result);
    result.message = diagnose(ctx, *set_up.problem, user_m_, b, x, result, findings);
    if (!note.empty()) result.message += (result.message.empty() ? "" : "; ") + note;
    result.solve_seconds = seconds_since(start);
    return result;
  }

  void require_same_on_all_ranks() const {
    if (group() == nullptr) return;
    const std::size_t vectors = hints_.near_null_space ? hints_.near_null_space->size() : 0;
    require_same_options(
        group(), "solve",
        collective_options(options_) + (user_m_ ? " user " : " ") + std::to_string(vectors));
  }

  void update_set_up(Context& ctx) {
    const std::uint64_t a_version = map_of(a_).version();
    const std::uint64_t m_version = user_m_ ? map_of(*user_m_).version() : 0;
    const bool is_new = !set_up_;
    const std::vector<Index> changes =
        sum_over(group(), {is_new ? 1 : 0, !is_new && set_up_->a_version != a_version ? 1 : 0,
                           !is_new && set_up_->m_version != m_version ? 1 : 0});
    if (changes[0] + changes[1] + changes[2] == 0) return;

    const ProfileScope scope(ctx, "set-up");
    if (changes[0] > 0) {
      set_up_.emplace(a_.row_layout(), options_).monitor_interval =
          least_over(group(), options_.monitor ? options_.monitor_interval : no_index);
    }
    SetUp& set_up = *set_up_;
    set_up.a_version = a_version;
    set_up.m_version = m_version;
    forget_preconditioner();
    if (changes[0] + changes[1] > 0) set_up.problem.emplace(ctx, a_, options_);
    set_up.plan = set_up.has_factored ? Plan{{factoring_step}}
                                      : make_plan(ctx, *set_up.problem, user_m_, options_,
                                                  hints_.near_null_space != nullptr);
    precondition_for(ctx, set_up.plan.steps.front());
    if (set_up.plan.tries_multigrid && set_up.report.has_stalled) {
      set_up.plan.give_up_multigrid();
      precondition_for(ctx, set_up.plan.steps.front());
    }
    ctx.synchronize();
  }

  void forget_preconditioner() {
    set_up_->correction.forget_system();
    set_up_->m.reset();
    set_up_->report = {};
    set_up_->m_is_current = false;
  }

  void precondition_for(Context& ctx, const Step& step, double most_flops = no_flop_limit) {
    SetUp& set_up = *set_up_;
    const bool is_same_kind =
        set_up.built_for && set_up.built_for->precond == step.precond &&
        set_up.built_for->needs_positive_weights() == step.needs_positive_weights();
    if (is_same_kind && set_up.m_is_current) return;
    forget_preconditioner();
    if (!is_same_kind) set_up.builder = make_builder(step);
    if (set_up.builder) set_up.builder->limit_flops(most_flops);
    set_up.built_for = step;
    const Operator<T>& a = set_up.problem->reduced();
    set_up.m = set_up.builder ? set_up.builder->build(ctx, a, set_up.report) : user_m_;
    set_up.correction.set_system(a, set_up.m);
    set_up.m_is_current = true;
  }

  // Null for none, and for the user's.
  std::unique_ptr<Builder<T>> make_builder(const Step& step) const {
    const PreconditionerKind& kind = kind_of(step.precond);
    if (!kind.list_options) return nullptr;
    const OptionList options = kind.options_from(options_.precond_options);
    if (step.needs_positive_weights()) options.find("jacobi.absolute")->set("true");
    return kind.make_builder(options, hints_);
  }

  Reason attempt(Context& ctx, const Step& step, Index last_iteration, SolveResult& result) {
    const Index before = result.iterations;
    precondition_for(ctx, step);
    checked_->pause_at_each_iteration(!preconditioner_report().factors.kind.empty());
    const Reason reason =
        checked_->attempt(step.method, set_up_->plan.trusts_preconditioner, last_iteration);
    result.attempts.push_back({step.method, reason, result.iterations - before});
    return reason;
  }

  // Leaves in `step` the one that ran last.
  Reason iterate(Context& ctx, std::size_t& step, Index last_iteration, SolveResult& result) {
    Plan& plan = set_up_->plan;
    for (;; ++step) {
      if (step > 0) plan.give_up_multigrid();
      const Reason reason = attempt(ctx, plan.steps[step], last_iteration, result);
      if (step + 1 == plan.steps.size() || reason == Reason::iteration_limit ||
          !checked_->could_gain_from_another_method(reason)) {
        return reason;
      }
    }
  }

  Reason take_steps(Context& ctx, SolveResult& result, std::string& note) {
    Plan& plan = set_up_->plan;
    std::size_t step = 0;
    for (bool knows_cost = false;; knows_cost = true) {
      const Reason reason = iterate(ctx, step, plan.factoring_iterations, result);
      const bool was_cut_short =
          reason == Reason::iteration_limit && result.iterations < options_.max_iterations;
      if (!plan.may_factor || !checked_->could_gain_from_another_method(reason)) {
        if (!was_cut_short) return reason;
        // The residual is as low as a factorisation's would be, and the method says how it ends.
        return iterate(ctx, step, no_index, result);
      }
      const double most_flops = was_cut_short && !knows_cost
                                    ? plan.iteration_flops * static_cast<double>(result.iterations)
                                    : most_automatic_flops;
      const std::optional<TooCostly> refusal = try_to_factor(ctx, most_flops);
      if (!refusal) {
        note = format_text("A was factored after {} iterations: precond direct would save them",
                           result.iterations);
        set_up_->has_factored = true;
        plan = {{factoring_step}};
        return attempt(ctx, factoring_step, no_index, result);
      }
      plan.may_factor = refusal->flops <= most_automatic_flops;
      plan.factoring_iterations =
          plan.may_factor ? static_cast<Index>(refusal->flops / plan.iteration_flops) : no_index;
      if (!plan.may_factor) note = format_text("A was not factored: {}", refusal->what());
      if (was_cut_short) continue;
      precondition_for(ctx, plan.steps[step]);
      return reason;
    }
  }

  std::optional<TooCostly> try_to_factor(Context& ctx, double most_flops) {
    std::optional<TooCostly> refusal;
    try {
      precondition_for(ctx, factoring_step, most_flops);
    } catch (const TooCostly& error) {
      refusal = error;
    }
    // Ranks may differ in their memory.
    if (!is_true_anywhere(group(), refusal.has_value())) return std::nullopt;
    set_up_->built_for.reset();
    return refusal.value_or(TooCostly("another rank has too little memory", no_flop_limit));
  }

  const PreconditionerReport& preconditioner_report() const {
    const PreconditionerReport* of_user = user_m_ ? report_of(*user_m_) : nullptr;
    return of_user != nullptr ? *of_user : set_up_->report;
  }

  void describe_set_up(SolveResult& result) const {
    const SetUp& set_up = *set_up_;
    result.precond = set_up.built_for->precond;
    const PreconditionerReport& report = preconditioner_report();
    result.levels = report.levels;
    result.factors = report.factors;
    result.depends_on_split = map_of(a_).declared_traits().depends_on_split ||
                              (set_up.m && map_of(*set_up.m).declared_traits().depends_on_split);
    result.options = options_;
    result.options.monitor = nullptr;
    result.options.interrupt = nullptr;
    if (result.attempts.size() != 1) return;
    result.options.method = result.method;
    if (!user_m_) result.options.precond = result.precond;
  }

  Operator<T> a_;
  std::optional<Operator<T>> user_m_;
  SolveOptions options_;
  Hints<T> hints_;
  std::optional<SetUp> set_up_;
  bool is_solving_ = false;
  CheckedSolve<T>* checked_ = nullptr;
};

}  // namespace detail

double SolveResult::operator_complexity() const {
  Index total = 0;
  for (const MultigridLevel& level : levels) total += level.nnz;
  return total == 0 ? 1 : static_cast<double>(total) / static_cast<double>(levels.front().nnz);
}

template <Number T>
Solver<T>::Solver(const Operator<T>& a, const SolveOptions& options)
    : state_(std::make_shared<detail::SolverState<T>>(a, std::nullopt, options)) {}

template <Number T>
Solver<T>::Solver(const Operator<T>& a, const Operator<T>& preconditioner,
                  const SolveOptions& options)
    : state_(std::make_shared<detail::SolverState<T>>(a, preconditioner, options)) {}

template <Number T>
Solver<T>::Solver(Solver&&) noexcept = default;
template <Number T>
Solver<T>& Solver<T>::operator=(Solver&&) noexcept = default;
template <Number T>
Solver<T>::~Solver() = default;

template <Number T>
detail::SolverState<T>& Solver<T>::state() const {
  if (!state_) throw UsageError("a solver was used after it had been moved from");
  return *state_;
}

template <Number T>
void Solver<T>::set_near_null_space(std::vector<Vector<T>> vectors) {
  state().set_near_null_space(std::move(vectors));
}

template <Number T>
void Solver<T>::set_tolerance(double rtol, double atol) {
  state().set_tolerance(rtol, atol);
}

template <Number T>
SolveResult Solver<T>::solve(Context& ctx, const Vector<T>& b, Vector<T>& x) {
  if (detail::is_recording(ctx)) throw UsageError("cannot solve while a graph is recording");
  const auto kept_alive = state_;  // even if the monitor assigns to this solver
  return state().solve(ctx, b, x);
}

template <Number T>
Vector<T> Solver<T>::current_solution(Context& ctx) const {
  return state().current_solution(ctx);
}

#define INSTANTIATE(T) template class Solver<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
