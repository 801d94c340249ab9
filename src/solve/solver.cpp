#include <ferrule/solve/solver.hpp>

#include "linalg/number_types.hpp"
#include "runtime/agreement.hpp"
#include "runtime/clock.hpp"
#include "runtime/collectives.hpp"
#include "solve/options.hpp"
#include "solve/stepping.hpp"

namespace ferrule {
namespace detail {

template <Number T>
class SolverState {
 public:
  SolverState(const Operator<T>& a, std::optional<Operator<T>> m, const SolveOptions& options)
      : a_(a), user_m_(std::move(m)), options_(options), hints_{options.block_size} {
    collectively(group(), [&] { validate(options, user_m_.has_value()); });
    require_system("solve", a, user_m_);
  }

  struct Columns {
    std::vector<const Vector<T>*> b;
    std::vector<Vector<T>*> x;
  };

  std::vector<SolveResult> solve(Context& ctx, const Columns& columns, Orientation orientation) {
    if (is_recording(ctx)) throw UsageError("cannot solve while a graph is recording");
    require_idle();
    require_size("solve: the columns of x", std::ssize(columns.b), std::ssize(columns.x));
    for (std::size_t k = 0; k < columns.b.size(); ++k) {
      const Vector<T>& b = *columns.b[k];
      const Vector<T>& x = *columns.x[k];
      require_layout("solve: b", a_.row_layout(), b.layout());
      require_layout("solve: x", a_.row_layout(), x.layout());
      collectively(group(), [&] { require_distinct("solve", {storage_of(b), storage_of(x)}); });
    }
    // A solve inside another's operator is not subject to that one's gate.
    const Gate ungated(ctx, nullptr);
    is_solving_ = true;
    const std::shared_ptr<void> at_end(nullptr, [this](void*) {
      is_solving_ = false;
      stepping_ = nullptr;
    });
    try {
      return make_together(a_.row_layout().communicator(),
                           [&] { return run(ctx, columns, orientation); });
    } catch (...) {
      // Half-made set-up, or arrays that a failed kernel wrote, must not serve the next solve.
      set_up_.reset();
      throw;
    }
  }

  void set_hints(SystemHints<T> hints) {
    require_idle();
    hints_.set(a_.row_layout(), std::move(hints));
    set_up_.reset();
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
        stepping_ != nullptr ? stepping_->current_solution(ctx) : std::nullopt;
    if (!x) throw UsageError("only a monitor can ask for the current solution");
    if (conjugates_) conjugate(ctx, *x, *x);
    return std::move(*x);
  }

 private:
  ProcessGroup* group() const { return group_of(a_.row_layout()); }

  void require_idle() const {
    if (is_solving_) throw UsageError("a solver cannot be used from within its own solve");
  }

  std::vector<SolveResult> run(Context& ctx, const Columns& columns, Orientation orientation) {
    const Clock::time_point start = Clock::now();
    const Index count = std::ssize(columns.b);
    require_same_on_all_ranks(count, orientation);
    if (is_true_anywhere(group(), !set_up_)) set_up_.reset();
    SetUp<T>& set_up = set_up_ ? *set_up_ : set_up_.emplace(a_, user_m_, options_, hints_);
    set_up.follow_changes(ctx);
    double set_up_seconds = seconds_since(start);

    Stepping<T> stepping(ctx, set_up, user_m_, options_, orientation != Orientation::plain);
    stepping_ = &stepping;
    conjugates_ = is_complex<T> && orientation == Orientation::transposed;
    std::vector<SolveResult> results(count);
    for (Index first = 0; first < count; first += most_shared_columns) {
      const auto part = [&](auto& all) {
        return std::span(all).subspan(first, smaller(most_shared_columns, count - first));
      };
      if (conjugates_) {
        solve_conjugated(ctx, part(columns.b), part(columns.x), part(results));
      } else {
        stepping.solve(part(columns.b), part(columns.x), part(results));
      }
    }
    set_up_seconds += stepping.set_up_seconds();
    const double solve_seconds = seconds_since(start) - set_up_seconds;
    for (SolveResult& result : results) {
      result.setup_seconds = set_up_seconds;
      result.solve_seconds = solve_seconds;
    }
    return results;
  }

  // Aᵀ·x = b is Aᴴ·conj(x) = conj(b).
  void solve_conjugated(Context& ctx, std::span<const Vector<T>* const> b,
                        std::span<Vector<T>* const> x, std::span<SolveResult> results) {
    MultiVector<T> conjugate_b(a_.row_layout(), std::ssize(b));
    MultiVector<T> conjugate_x(a_.row_layout(), std::ssize(b));
    Columns columns;
    for (Index k = 0; k < std::ssize(b); ++k) {
      conjugate(ctx, *b[k], conjugate_b[k]);
      conjugate(ctx, *x[k], conjugate_x[k]);
      columns.b.push_back(&conjugate_b[k]);
      columns.x.push_back(&conjugate_x[k]);
    }
    stepping_->solve(columns.b, columns.x, results);
    for (Index k = 0; k < std::ssize(b); ++k) conjugate(ctx, conjugate_x[k], *x[k]);
  }

  void require_same_on_all_ranks(Index columns, Orientation orientation) const {
    if (group() == nullptr) return;
    require_same_options(group(), "solve",
                         collective_options(options_) + (user_m_ ? " user " : " ") +
                             hints_.shape() + " " + std::to_string(columns) + " " +
                             std::to_string(static_cast<int>(orientation)));
  }

  Operator<T> a_;
  std::optional<Operator<T>> user_m_;
  SolveOptions options_;
  Hints<T> hints_;
  std::optional<SetUp<T>> set_up_;
  bool is_solving_ = false;
  // Of the solve that is under way:
  Stepping<T>* stepping_ = nullptr;
  bool conjugates_ = false;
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
void Solver<T>::set_hints(SystemHints<T> hints) {
  state().set_hints(std::move(hints));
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
  return solve_oriented(ctx, b, x, Orientation::plain);
}

template <Number T>
SolveResult Solver<T>::solve_oriented(Context& ctx, const Vector<T>& b, Vector<T>& x,
                                      Orientation orientation) {
  const auto kept_alive = state_;  // even if the monitor assigns to this solver
  return std::move(state().solve(ctx, {{&b}, {&x}}, orientation).front());
}

template <Number T>
std::vector<SolveResult> Solver<T>::solve_columns(Context& ctx, const MultiVector<T>& b,
                                                  MultiVector<T>& x, Orientation orientation) {
  typename detail::SolverState<T>::Columns columns;
  for (Index k = 0; k < b.cols(); ++k) columns.b.push_back(&b[k]);
  for (Index k = 0; k < x.cols(); ++k) columns.x.push_back(&x[k]);
  const auto kept_alive = state_;
  return state().solve(ctx, columns, orientation);
}

template <Number T>
Vector<T> Solver<T>::current_solution(Context& ctx) const {
  return state().current_solution(ctx);
}

#define INSTANTIATE(T) template class Solver<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
