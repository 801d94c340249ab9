#include "solve/stepping.hpp"

#include <algorithm>
#include <ferrule/runtime/profile.hpp>

#include "linalg/number_types.hpp"
#include "runtime/clock.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {

template <Number T>
void Stepping<T>::solve(std::span<const Vector<T>* const> b, std::span<Vector<T>* const> x,
                        std::span<SolveResult> results) {
  const Clock::time_point start = Clock::now();
  const Step chosen = set_up_.policy().first_step(ctx_, std::ssize(b), is_adjoint_);
  Problem<T>& problem = set_up_.problem(ctx_, is_adjoint_);
  set_up_seconds_ += seconds_since(start);
  const Step first = prepare(chosen);

  const ProfileScope scope(ctx_, "solve");
  columns_.clear();
  for (Index k = 0; k < std::ssize(b); ++k) {
    results[k].method = first.method;
    columns_.emplace_back(ctx_, problem, set_up_.correction(k), options_,
                          set_up_.monitor_interval(), *b[k], *x[k], results[k]);
    set_up_.describe(results[k]);
  }
  take_steps(first);
  for (Index k = 0; k < std::ssize(b); ++k) {
    const Findings findings = columns_[k].finish();
    describe(results[k]);
    results[k].message = diagnose(ctx_, problem, user_m_, *b[k], *x[k], results[k], findings);
    add_notes(results[k]);
  }
}

template <Number T>
Step Stepping<T>::prepare(const Step& step) {
  const Clock::time_point start = Clock::now();
  Step prepared = set_up_.prepare(ctx_, step);
  set_up_seconds_ += seconds_since(start);
  return prepared;
}

template <Number T>
void Stepping<T>::take_steps(Step step) {
  std::vector<CheckedSolve<T>*> unsolved;
  for (CheckedSolve<T>& column : columns_) {
    if (column.has_work()) unsolved.push_back(&column);
  }
  while (!unsolved.empty()) {
    attempt(step, unsolved);
    std::erase_if(unsolved, [](auto* column) { return !column->could_gain_from_another_method(); });
    if (unsolved.empty()) return;
    const bool is_at_precision = !set_up_.policy().has_moved_on() &&
                                 std::ranges::all_of(unsolved, &CheckedSolve<T>::is_at_precision);
    const std::optional<Step> next = set_up_.policy().next_step(
        ctx_, {unsolved.front()->ending(), std::ssize(unsolved), is_at_precision,
               unsolved.front()->result().factors.zero_pivots > 0});
    if (!next) return;
    step = prepare(*next);
    if (step.starts_over) std::ranges::for_each(unsolved, &CheckedSolve<T>::start_over);
  }
}

template <Number T>
void Stepping<T>::attempt(const Step& step, std::span<CheckedSolve<T>* const> columns) {
  for (Index k = 0; k < std::ssize(columns_); ++k)
    set_up_.correction(k).set_system(set_up_.system(ctx_, is_adjoint_));
  std::vector<Index> before;
  for (CheckedSolve<T>* column : columns) before.push_back(column->result().iterations);
  Policy<T>& policy = set_up_.policy();
  restart_ = larger(options_.restart, step.restart);
  CheckedSolve<T>::attempt_together(
      ctx_, columns,
      {step.method, restart_, !user_m_ || map_of(*user_m_).declared_traits().hermitian,
       step.most_iterations, policy.supervises() ? &policy : nullptr,
       policy.supervises() || policy.has_chosen(Precond::direct), step.is_long_shot});
  for (std::size_t k = 0; k < columns.size(); ++k) {
    SolveResult& result = columns[k]->result();
    const Index iterations = result.iterations - before[k];
    result.attempts.push_back({step.method, columns[k]->ending(), iterations});
    result.choices.push_back({step.precond, step.why});
    set_up_.describe(result);
    policy.count(iterations);
  }
}

template <Number T>
void Stepping<T>::describe(SolveResult& result) const {
  result.options = options_;
  result.options.monitor = nullptr;
  result.options.interrupt = nullptr;
  if (result.attempts.size() != 1) return;
  result.options.method = result.method;
  result.options.restart = restart_;
  if (!user_m_) result.options.precond = result.precond;
  if (result.precond == Precond::ilu && options_.precond == Precond::automatic)
    result.options.precond_options["ilu.gather"] = "true";
}

template <Number T>
void Stepping<T>::add_notes(SolveResult& result) const {
  Index wasted = 0;
  for (std::size_t k = 0; k < result.attempts.size(); ++k)
    wasted += result.choices[k].precond != Precond::direct ? result.attempts[k].iterations : 0;
  std::string note;
  if (result.precond == Precond::direct && wasted > 0) {
    note =
        format_text("A was factored after {} iterations: precond direct would save them", wasted);
  } else if (const std::string& refusal = set_up_.policy().refusal(); !refusal.empty()) {
    note = "A was not factored: " + refusal;
  }
  if (!note.empty()) result.message += (result.message.empty() ? "" : "; ") + note;
}

template <Number T>
std::optional<Vector<T>> Stepping<T>::current_solution(Context& ctx) {
  for (CheckedSolve<T>& column : columns_) {
    if (std::optional<Vector<T>> x = column.current_solution(ctx)) return x;
  }
  return std::nullopt;
}

#define INSTANTIATE(T) template class Stepping<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
