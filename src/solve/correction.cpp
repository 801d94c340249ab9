#include "solve/correction.hpp"

#include <algorithm>
#include <cmath>
#include <ferrule/linalg/operator_algebra.hpp>
#include <limits>

#include "krylov/progress_channel.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "solve/measurements.hpp"
#include "solve/residual_kernels.hpp"

namespace ferrule::detail {
namespace {

template <class R>
int exponent_of(R norm) {
  return norm > 0 && is_finite(norm) ? std::ilogb(norm) : 0;
}

Progress rescaled(Progress progress, int exponent) {
  for (double* norm : {&progress.residual, &progress.patience.best_residual})
    *norm = std::ldexp(*norm, exponent);
  return progress;
}

template <class T>
Operator<T> constant_diagonal(Context& ctx, const Layout& layout, Real<T> entry) {
  Vector<T> entries(layout);
  fill(ctx, entries, entry);
  return Diagonal<T>(std::move(entries));
}

// W⁻¹·M·W⁻¹, which stays pointwise if M is.
template <class T>
Operator<T> unweighted(Context& ctx, const Operator<T>& w, const std::optional<Operator<T>>& m) {
  Vector<T> inverse(w.row_layout());
  fill(ctx, inverse, 1);
  pointwise_divide(ctx, inverse, *map_of(w).pointwise_weights(ctx), inverse);
  const auto own = m ? map_of(*m).pointwise_weights(ctx) : nullptr;
  if (m && !own) {
    const Diagonal<T> side(std::move(inverse));
    return side * *m * side;
  }
  pointwise_multiply(ctx, inverse, inverse, inverse);
  if (own) pointwise_multiply(ctx, *own, inverse, inverse);
  return Diagonal<T>(std::move(inverse));
}

}  // namespace

template <Number T>
Correction<T>::Correction(const Layout& layout, const SolveOptions& options)
    : can_be_interrupted_(options.interrupt != nullptr), work_(layout) {}

template <Number T>
void Correction<T>::outdate_run() {
  runner_.reset();
  safe_exponent_.reset();
  work_.m = {};
  a_.reset();
  m_.reset();
}

template <Number T>
void Correction<T>::set_system(std::shared_ptr<PreconditionedSystem<T>> system) {
  if (system == system_) return;
  outdate_run();
  system_ = std::move(system);
}

template <Number T>
void Correction<T>::set_row_weights(const std::optional<Operator<T>>& weights) {
  if (weights || weights_) outdate_run();
  weights_ = weights;
}

template <Number T>
void Correction<T>::set_method(Method method, int restart) {
  if (method_ && method == method_kind_ && restart == restart_) return;
  runner_.reset();
  method_.reset();
  method_ = make_method(method, work_, restart);
  restart_ = restart;
  method_kind_ = method;
}

template <Number T>
void Correction<T>::precondition(Context& ctx, const Vector<T>& r, Vector<T>& z) const {
  if (m_) return map_of(*m_).apply(ctx, r, z);
  copy(ctx, r, z);
}

// From an r with a norm near one.
template <Number T>
int Correction<T>::measure_safe_exponent(Context& ctx) {
  constexpr int range = std::numeric_limits<Real<T>>::max_exponent;
  Vector<T> product(work_.layout);
  precondition(ctx, work_.r, work_.e);
  map_of(*a_).apply(ctx, work_.e, product);
  int z_exponent = exponent_of(norm2(ctx, work_.e));
  int product_exponent = exponent_of(norm2(ctx, product));
  if (!m_ && std::abs(product_exponent) > range / 8) {
    // A constant power of two as the preconditioner changes no digit, and brings A·M near one.
    z_exponent = std::clamp(-product_exponent, 2 - range, range - 2);
    product_exponent += z_exponent;
    m_ = system_->m = constant_diagonal<T>(ctx, work_.layout, std::ldexp(Real<T>{1}, z_exponent));
  }
  // For ‖r‖ = 1 these are the exponents of rᴴr, rᴴz and zᴴAz. Each grows with the square of ‖r‖.
  const auto [least, most] = std::minmax({0, z_exponent, z_exponent + product_exponent});
  return -(least + most) / 4;
}

template <Number T>
void Correction<T>::prepare_operators(Context& ctx) {
  a_ = weights_ ? *weights_ * system_->a * *weights_ : system_->a;
  m_ = weights_ ? unweighted(ctx, *weights_, system_->m) : system_->m;
  std::optional<int>& known = weights_ ? safe_exponent_ : system_->safe_exponent;
  const int exponent = known ? *known : measure_safe_exponent(ctx);
  safe_exponent_ = known = exponent;
  if (exponent != 0) scale_by_power_of_two(ctx, exponent, work_.r, nullptr);
  exponent_ += exponent;
  work_.a = &map_of(*a_);
  work_.m = {ctx, m_};
}

template <Number T>
Runner& Correction<T>::runner(Context& ctx) {
  if (runner_) return *runner_;
  const SparseMap<T>* matrix = map_of(system_->a).as_sparse();
  return runner_.emplace(
      ctx,
      Runner::Work{.longest_run = method_->longest_run(),
                   .rows = work_.layout.global_size(),
                   .entries = matrix != nullptr ? matrix->pattern()->nnz() : 0,
                   .has_map = work_.m.map() != nullptr,
                   .is_distributed = is_distributed(work_.layout),
                   .is_recordable = work_.is_recordable(),
                   .can_be_interrupted = can_be_interrupted_},
      [this](Context& target, int k) {
        Steps<T> steps(target);
        method_->iterate(steps, k);
      },
      [this](Context& target, Index count) {
        return method_->iterate_in_one_launch(target, count);
      });
}

template <Number T>
Progress Correction<T>::begin(Context& ctx, const Request& request, bool runs_alone) {
  exponent_ = safe_exponent_.value_or(0) - std::ilogb(request.norm);
  scale_by_power_of_two(ctx, exponent_, work_.r, nullptr);
  if (!safe_exponent_) prepare_operators(ctx);
  work_.runs_alone = runs_alone;
  pauses_ = request.pauses;

  Progress progress =
      Progress::starting_from(std::ldexp(request.norm, exponent_),
                              std::ldexp(request.target, exponent_), Limits<Real<T>>::epsilon);
  progress.iterations = request.first_iteration;
  progress.limit = request.last_iteration;
  if (const int longest = method_->longest_run(); longest > 0)
    progress.limit = std::min(progress.limit, progress.iterations + longest);
  progress.patience = request.patience;
  progress.patience.best_residual = std::ldexp(request.patience.best_residual, exponent_);
  send_progress(ctx, progress, work_.progress);
  method_->set_variation(request.variation);
  return progress;
}

template <Number T>
Progress Correction<T>::end(Context& ctx, const Vector<T>& x, const Progress& last) {
  method_->complete(ctx);
  add_to(ctx, x, work_.e);
  return rescaled(last, -exponent_);
}

template <Number T>
Runner::Watch Correction<T>::unscaled(const Runner::Watch& watch) const {
  return [this, &watch](const Progress& now) { return watch(rescaled(now, -exponent_)); };
}

template <Number T>
Progress Correction<T>::run(Context& ctx, const Vector<T>& x, const Request& request,
                            const Runner::Watch& watch) {
  const Progress start = begin(ctx, request, true);
  Steps<T> steps(ctx);
  method_->start(steps);
  return end(ctx, x, runner(ctx).run(ctx, work_.progress, start, pauses_, unscaled(watch)));
}

// The intervals are the same on every device, so the watches are called in one order.
template <Number T>
void Correction<T>::run_together(Context& ctx, std::span<Run> runs) {
  if (runs.empty()) return;
  Correction& first = *runs[0].correction;
  if (runs.size() == 1) {
    runs[0].end = first.run(ctx, *runs[0].x, runs[0].request, runs[0].watch);
    return;
  }
  std::vector<Run*> active;
  std::vector<Steps<T>> steps;
  for (Run& run : runs) {
    run.end = run.correction->begin(ctx, run.request, false);
    run.correction->method_->start(steps.emplace_back(nullptr));
    active.push_back(&run);
  }
  Steps<T>::queue_together(ctx, steps, first.system_->products);

  // Shared products go on after a run has stopped, and a map's are costly.
  const Index longest_interval = first.work_.m.map() != nullptr ? 1 : 8;
  for (int done = 0; !active.empty();) {
    Index interval = longest_interval;
    for (const Run* run : active) {
      interval = std::min({interval, run->end.limit - run->end.iterations,
                           run->correction->pauses_.room_after(run->end.iterations)});
    }
    steps.clear();
    for (const Run* run : active) {
      Steps<T>& own = steps.emplace_back(storage_of(array_of(run->correction->work_.progress)));
      for (int k = 0; k < interval; ++k) run->correction->method_->iterate(own, done + k);
    }
    Steps<T>::queue_together(ctx, steps, first.system_->products);
    if (first.method_->longest_run() > 0) done += static_cast<int>(interval);
    for (Run* run : active) {
      request_progress(ctx, run->correction->work_.progress);
      run->end = receive_progress(ctx);
      Runner::show(ctx, run->end, run->correction->unscaled(run->watch));
    }
    std::erase_if(active, [](const Run* run) { return run->end.has_stopped != 0; });
  }
  for (Run& run : runs) run.end = run.correction->end(ctx, *run.x, run.end);
}

template <Number T>
void Correction<T>::add_to(Context& ctx, const Vector<T>& x, Vector<T>& e) const {
  if (weights_) pointwise_multiply(ctx, *map_of(*weights_).pointwise_weights(ctx), e, e);
  scale_by_power_of_two(ctx, -exponent_, e, &x);
}

template <Number T>
Vector<T> Correction<T>::preview(Context& ctx, const Vector<T>& x) {
  Vector<T> e = work_.e.clone(ctx);
  method_->preview(ctx, e);
  add_to(ctx, x, e);
  return e;
}

template <Number T>
void Correction<T>::append_history(Interval iterations, std::vector<double>& history) const {
  const auto ring = read(work_.history).on_host();
  for (Index k = iterations.begin; k < iterations.end; ++k)
    history.push_back(std::ldexp(ring[k % history_capacity], -exponent_));
}

template <Number T>
void Correction<T>::set_allowance(Context& ctx, Index allowance) {
  send_allowance(ctx, allowance, work_.progress);
}

// A matrix whose boundary rows were replaced by the identity's is not Hermitian, but CG solves it,
// if its vectors vanish there.
template <Number T>
bool Correction<T>::is_hermitian_from(Context& ctx, const Vector<T>& r) {
  constexpr double tolerance = Limits<Real<T>>::single ? 1e-4 : 1e-8;
  Vector<T> z(work_.layout);
  Vector<T> a_z(work_.layout);
  Vector<T> next_z(work_.layout);
  precondition(ctx, r, z);
  work_.a->apply(ctx, z, a_z);
  precondition(ctx, a_z, next_z);
  return !(asymmetry(ctx, *work_.a, std::move(z), std::move(next_z)) > tolerance) &&
         !(m_ && asymmetry(ctx, map_of(*m_), r.clone(ctx), std::move(a_z)) > tolerance);
}

#define INSTANTIATE(T) template class Correction<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
