// The loop around the Krylov methods: it restarts them, moves from one to the next, and keeps x
// from any run that made things worse.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ferrule/runtime/profile.hpp>
#include <ferrule/solve/solver.hpp>

#include "linalg/number_types.hpp"
#include "solve/batch_runner.hpp"
#include "solve/options.hpp"
#include "solve/progress_channel.hpp"
#include "solve/true_residual.hpp"

namespace ferrule {
namespace detail {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The restarts in a row that may fail to lower the true residual by a tenth.
constexpr int most_futile_restarts = 4;
// A breakdown may leave the residual this much higher, and a restart from there still help.
constexpr double most_growth_at_breakdown = 1e3;

// CG lowers the error at every step, even while its residual does not fall.
Index patience_of(Method method, Index rows) {
  return method == Method::cg ? 1000 + 10 * rows : 2000 + rows / 10;
}

}  // namespace

template <Number T>
class SolverState {
 public:
  SolverState(const Operator<T>& a, std::optional<Operator<T>> preconditioner,
              const SolveOptions& options)
      : a_(a),
        preconditioner_(std::move(preconditioner)),
        options_(options),
        work_(a.row_layout()),
        multigrid_(a.row_layout(), std::max(options.block_size, 1)) {
    collectively(group(), [&] { validate(options, preconditioner_.has_value()); });
    require_layout("solve: the columns of a square operator", a.row_layout(), a.column_layout());
    if (!preconditioner_) return;
    require_layout("solve: the preconditioner", a.row_layout(), preconditioner_->row_layout());
    require_layout("solve: the preconditioner", a.row_layout(), preconditioner_->column_layout());
  }

  SolveResult solve(Context& ctx, const Vector<T>& b, Vector<T>& x) {
    require_layout("solve: b", a_.row_layout(), b.layout());
    require_layout("solve: x", a_.row_layout(), x.layout());
    collectively(group(), [&] { require_distinct("solve", {storage_of(b), storage_of(x)}); });
    // A solve inside another's operator is not subject to that one's gate.
    const Gate ungated(ctx, nullptr);
    try {
      return make_together(a_.row_layout().communicator(),
                           [&] { return solve_checked(ctx, b, x); });
    } catch (...) {
      // Half-made set-up, or arrays that a failed kernel wrote, must not serve the next solve.
      forget_set_up();
      throw;
    }
  }

  void set_near_null_space(std::vector<Vector<T>> vectors) {
    multigrid_.set_near_null_space(std::move(vectors));
    forget_set_up();
  }

  Vector<T> current_solution(Context& ctx) const {
    if (monitored_.x == nullptr)
      throw UsageError("only a monitor can ask for the current solution");
    Vector<T> x = work_.e.clone(ctx);
    method_->preview(ctx, x);
    scale_by_power_of_two(ctx, -monitored_.exponent, x, monitored_.x);
    return x;
  }

 private:
  // Set while the monitor runs.
  struct Monitored {
    const Vector<T>* x = nullptr;
    int exponent = 0;
  };

  // One call of `solve`.
  struct Job {
    Context& ctx;
    Vector<T>& x;
    TrueResidual<T> judge;
    SolveResult& result;
    Residual residual{};  // of x
    bool r_is_current = true;
  };

  ProcessGroup* group() const { return group_of(a_.row_layout()); }

  void forget_set_up() {
    monitored_ = {};
    runner_.reset();
    method_.reset();
    set_up_.reset();
    multigrid_.clear();
    work_ = Workspace<T>(a_.row_layout());
  }

  SolveResult solve_checked(Context& ctx, const Vector<T>& b, Vector<T>& x) {
    SolveResult result;
    Clock::time_point start = Clock::now();
    update_set_up(ctx);
    result.setup_seconds = seconds_since(start);
    result.method = set_up_->candidates().front();

    start = Clock::now();
    const ProfileScope scope(ctx, "solve");
    Job job{ctx, x, TrueResidual<T>(ctx, map_of(a_), b, options_, *set_up_, work_), result};
    job.residual = job.judge.measure(ctx, x);
    if (job.judge.ordinary_b_norm() == 0 && !job.judge.accepts(job.residual)) {
      // The solution is zero, and no iteration would reach that exactly.
      fill(ctx, x, 0);
      job.residual = job.judge.measure(ctx, x);
    }
    if (options_.keep_history) result.history.push_back(job.residual.solvable);
    result.reason = try_methods(job);
    result.precond = set_up_->precond();
    if (result.precond == Precond::amg) {
      result.levels = multigrid_.levels();
      result.depends_on_split = group() != nullptr;
    }
    result.residual = job.residual.whole;
    result.relative_residual = result.residual / (job.judge.b_norm() == 0 ? 1 : job.judge.b_norm());
    result.solve_seconds = seconds_since(start);
    return result;
  }

  void update_set_up(Context& ctx) {
    if (!is_true_anywhere(group(), !set_up_ || version_ != map_of(a_).version())) return;
    monitor_interval_ =
        least_over(group(), options_.monitor ? options_.monitor_interval : no_index);
    const ProfileScope scope(ctx, "set-up");
    runner_.reset();
    set_up_.emplace(ctx, a_, preconditioner_, options_, work_, multigrid_);
    set_up_->precondition_for(ctx, set_up_->candidates().front());
    version_ = map_of(a_).version();
    ctx.synchronize();
  }

  Reason try_methods(Job& job) {
    if (!std::isfinite(job.judge.b_norm()) || !std::isfinite(job.residual.whole))
      return Reason::not_finite;
    if (job.judge.accepts(job.residual)) return Reason::converged;
    Reason reason = Reason::converged;
    for (const Method method : set_up_->candidates()) {
      const Index before = job.result.iterations;
      job.result.method = method;
      reason = try_method(job, method);
      job.result.attempts.push_back({method, reason, job.result.iterations - before});
      if (reason == Reason::converged || reason == Reason::iteration_limit ||
          reason == Reason::inconsistent || reason == Reason::stopped) {
        break;
      }
      // At the limit of the precision, no other method would do better.
      if (job.residual.solvable <= 16 * Limits<Real<T>>::epsilon * job.judge.ordinary_b_norm())
        break;
    }
    return reason;
  }

  Reason try_method(Job& job, Method method) {
    select(job.ctx, method);
    Patience patience{job.residual.solvable, job.result.iterations, patience_of(method, a_.rows())};
    double target = job.judge.target();
    for (int futile = 0;;) {
      const double before = job.residual.solvable;
      if (job.result.iterations >= options_.max_iterations) return Reason::iteration_limit;
      if (before == 0) return Reason::stagnation;
      const Reason ending = run_once(job, target, patience);
      const bool is_kept = keep_if_useful(job, ending);
      if (job.judge.accepts(job.residual)) return Reason::converged;
      if (job.residual.solvable <= job.judge.target() &&
          job.residual.ordinary > 2 * job.residual.solvable) {
        return Reason::inconsistent;
      }
      const bool may_restart = ending == Reason::converged || ending == Reason::breakdown;
      const Reason failure = ending == Reason::converged ? Reason::stagnation : ending;
      if (ending == Reason::iteration_limit) {
        if (!is_kept) return Reason::not_finite;
        continue;
      }
      futile = job.residual.solvable < 0.9 * before ? 0 : futile + 1;
      if (!may_restart || !is_kept || futile >= most_futile_restarts) return failure;
      // The estimate met the target but the true residual did not, so aim lower.
      if (ending == Reason::converged) target = job.judge.target() / 2;
    }
  }

  // Runs the method from the true residual, and leaves the new x in e.
  Reason run_once(Job& job, double target, Patience& patience) {
    Context& ctx = job.ctx;
    if (!job.r_is_current) job.residual = job.judge.measure(ctx, job.x);
    const int exponent = set_up_->scale_residual(ctx, job.residual.solvable);

    constexpr double epsilon = Limits<Real<T>>::epsilon;
    Progress progress{};
    progress.iterations = job.result.iterations;
    progress.limit = options_.max_iterations;
    if (const int longest = method_->longest_run(); longest > 0) {
      progress.limit = std::min(progress.limit, progress.iterations + longest);
    }
    progress.residual = std::ldexp(job.residual.solvable, exponent);
    // Far below rounding, the estimate means nothing and would only underflow.
    progress.target = std::max(std::ldexp(target, exponent), progress.residual * epsilon / 16);
    progress.ceiling = progress.residual / epsilon;
    progress.patience = patience;
    progress.patience.best_residual = std::ldexp(patience.best_residual, exponent);
    send_progress(ctx, progress, work_.progress);

    method_->start(ctx);
    progress = runner_->run(ctx, work_.progress, progress,
                            [&](const Progress& now) { return watch(job, now, exponent); });
    method_->complete(ctx);
    scale_by_power_of_two(ctx, -exponent, work_.e, &job.x);
    job.result.iterations = progress.iterations;
    patience = progress.patience;
    patience.best_residual = std::ldexp(patience.best_residual, -exponent);
    return progress.reason;
  }

  bool keep_if_useful(Job& job, Reason ending) {
    const Residual trial = job.judge.measure(job.ctx, work_.e);
    // CG's iterate is the best so far even where its residual is not.
    const bool was_cut_short = ending == Reason::iteration_limit || ending == Reason::stopped;
    const double most_growth = ending == Reason::breakdown && job.result.method == Method::bicgstab
                                   ? most_growth_at_breakdown
                                   : 1;
    job.r_is_current = std::isfinite(trial.whole) &&
                       (was_cut_short || trial.solvable < most_growth * job.residual.solvable);
    if (job.r_is_current) {
      copy(job.ctx, work_.e, job.x);
      job.residual = trial;
    }
    return job.r_is_current;
  }

  bool watch(Job& job, const Progress& now, int exponent) {
    const bool is_new = now.iterations > job.result.iterations;
    if (options_.keep_history && is_new) {
      const auto ring = read(work_.history).on_host();
      for (Index k = job.result.iterations; k < now.iterations; ++k) {
        job.result.history.push_back(std::ldexp(ring[k % history_capacity], -exponent));
      }
    }
    job.result.iterations = now.iterations;
    if (!is_new || now.iterations % monitor_interval_ != 0) return true;
    const Gate ungated(job.ctx, nullptr);
    const double residual = std::ldexp(now.residual, -exponent) / job.judge.ordinary_b_norm();
    monitored_ = {&job.x, exponent};
    const bool stops = options_.monitor && !options_.monitor(now.iterations, residual);
    monitored_ = {};
    return !is_true_anywhere(group(), stops);
  }

  void select(Context& ctx, Method method) {
    set_up_->precondition_for(ctx, method);
    // A method keeps other vectors for a map than for weights.
    const std::pair wanted(method, work_.m.map != nullptr);
    if (!method_ || selected_ != wanted) {
      runner_.reset();
      method_.reset();
      method_ = make_method(method);
      selected_ = wanted;
    }
    if (runner_) return;
    const int longest = method_->longest_run();
    // Long iterations need no long batch, and those after the stop are not quite free.
    const int usual_batch = work_.m.map || group() != nullptr ? 4
                            : a_.rows() > (Index{1} << 20)    ? 8
                                                              : 24;
    const BatchRunner::Plan plan{
        .batch = longest > 0 ? longest : usual_batch,
        .recordable = group() == nullptr && work_.a->recordable() &&
                      (!work_.m.map || work_.m.map->recordable()),
        .whole_run = longest > 0,
        .watch_every =
            monitor_interval_ != no_index || options_.keep_history ? monitor_interval_ : 0,
        .interrupt = options_.interrupt};
    runner_.emplace(plan, [this](Context& target, int k) { method_->iterate(target, k); });
  }

  std::unique_ptr<KrylovMethod<T>> make_method(Method method) {
    switch (method) {
      case Method::cg:
        return make_cg(work_);
      case Method::minres:
        return make_minres(work_);
      case Method::bicgstab:
        return make_bicgstab(work_);
      default:
        return make_gmres(work_, static_cast<int>(std::min<Index>(options_.restart, a_.rows())));
    }
  }

  Operator<T> a_;
  std::optional<Operator<T>> preconditioner_;
  SolveOptions options_;
  Workspace<T> work_;
  Multigrid<T> multigrid_;
  std::optional<SetUp<T>> set_up_;
  std::uint64_t version_ = 0;          // of the values that the set-up is for
  Index monitor_interval_ = no_index;  // the shortest of any rank that has a monitor
  Monitored monitored_;
  std::pair<Method, bool> selected_;
  std::unique_ptr<KrylovMethod<T>> method_;
  std::optional<BatchRunner> runner_;
};

}  // namespace detail

template <Number T>
Solver<T>::Solver(const Operator<T>& a, const SolveOptions& options)
    : state_(std::make_unique<detail::SolverState<T>>(a, std::nullopt, options)) {}

template <Number T>
Solver<T>::Solver(const Operator<T>& a, const Operator<T>& preconditioner,
                  const SolveOptions& options)
    : state_(std::make_unique<detail::SolverState<T>>(a, preconditioner, options)) {}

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
SolveResult Solver<T>::solve(Context& ctx, const Vector<T>& b, Vector<T>& x) {
  if (detail::is_recording(ctx)) throw UsageError("cannot solve while a graph is recording");
  return state().solve(ctx, b, x);
}

template <Number T>
Vector<T> Solver<T>::current_solution(Context& ctx) const {
  return state().current_solution(ctx);
}

#define INSTANTIATE(T) template class Solver<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
