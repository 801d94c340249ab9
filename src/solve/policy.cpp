#include "solve/policy.hpp"

#include "linalg/number_types.hpp"
#include "runtime/collectives.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

constexpr double infinite = Limits<double>::infinity;

// A residual often stands still before it falls. So a method gets this share of the next choice's
// work, whatever its rate.
constexpr double usual_trial_share = 0.2;
// Where the diagonal has zeros, Jacobi is taken to have failed for this many iterations already.
constexpr double iterations_taken_for_failed = 60;
// Most of an hour on one core. A larger factorisation must be asked for.
constexpr double most_automatic_flops = 1e14;
// Below this, no factorisation is very dear.
constexpr Index most_small_rows = 10'000;
// Before GMRES takes over.
constexpr Index refinement_steps = 3;
constexpr Index most_iterations_of_long_shot = 3000;

}  // namespace

template <Number T>
Policy<T>::Policy(Context& ctx, Inputs inputs, Precond earlier) : inputs_(std::move(inputs)) {
  const SolveOptions& options = inputs_.options;
  Problem<T>& problem = inputs_.problem;
  if (inputs_.user_m || options.precond != Precond::automatic) {
    use(ctx, inputs_.user_m ? Precond::user : options.precond);
    return;
  }
  if (const SparseMap<T>* matrix = map_of(problem.reduced()).as_sparse()) {
    const Index entries = global_nnz(*matrix->pattern());
    model_ = {static_cast<double>(problem.rows()), static_cast<double>(entries), is_complex<T>};
    is_free_ = options.method == Method::automatic;
    may_factor_ =
        is_free_ && !(is_distributed(problem.layout()) && entries > most_gathered_entries);
    may_use_ilu_ = may_factor_ && problem.rows() >= most_small_rows;
    if (is_large()) factor_size_ = model_.factors_of_plane_mesh();
  }
  if (is_free_ &&
      (earlier == Precond::direct ||
       (is_scalable(earlier) && outlook_for(ctx, problem, inputs_.hints).precond == earlier))) {
    use(ctx, moved_to_ = earlier);
  } else {
    use(ctx, choose_preconditioner(ctx, problem, inputs_.hints, is_free_));
  }
}

// Only A is Hermitian without its identity rows.
template <Number T>
std::size_t Policy<T>::first_method() const {
  const PenaltyRows<T>* penalty = inputs_.problem.penalty();
  const bool is_general = is_adjoint_ && penalty != nullptr && penalty->has_identity_rows();
  std::size_t first = 0;
  while (is_general && first + 1 < choice_.methods.size() &&
         (choice_.methods[first] == Method::cg || choice_.methods[first] == Method::minres)) {
    ++first;
  }
  return first;
}

template <Number T>
void Policy<T>::use(Context& ctx, Precond precond) {
  precond_ = precond;
  const Method given = inputs_.options.method;
  choice_ = given != Method::automatic
                ? MethodChoice{{given}, ""}
                : choose_methods(ctx, inputs_.problem, precond, inputs_.user_m);
  method_ = first_method();
  // Each has one chance.
  if (precond == Precond::direct) may_factor_ = false;
  if (precond == Precond::direct || precond == Precond::ilu) may_use_ilu_ = false;
  if (precond != Precond::jacobi) outlook_ = Outlook{};
  total_spent_ = 0;
  solved_columns_ = 0;
}

template <Number T>
Step Policy<T>::step(std::string why) const {
  const Method method = choice_.methods[method_];
  const bool is_brief = method == Method::refinement && method_ + 1 < choice_.methods.size();
  return {.method = method,
          .precond = precond_,
          .why = std::move(why),
          .most_iterations = is_brief            ? refinement_steps
                             : has_left_factors_ ? most_iterations_of_long_shot
                                                 : no_index,
          .restart = choice_.restart,
          .is_long_shot = has_left_factors_,
          .keeps_small_pivots = keeps_small_pivots_};
}

template <Number T>
Step Policy<T>::move_to(Context& ctx, Precond precond, std::string why) {
  if (precond_ == Precond::jacobi) jacobi_method_ = method_;
  use(ctx, moved_to_ = precond);
  Step next = step(std::move(why));
  next.starts_over = true;
  return next;
}

template <Number T>
Step Policy<T>::fall_back_on_jacobi(Context& ctx, std::size_t method, std::string why) {
  // What multigrid has gained is sound, where failed factors leave an x that is far too large.
  const bool starts_over = precond_ != Precond::amg;
  moved_to_ = Precond::automatic;
  use(ctx, Precond::jacobi);
  method_ = smaller(larger(method, method_), choice_.methods.size() - 1);
  Step next = step(std::move(why));
  next.starts_over = starts_over;
  return next;
}

template <Number T>
double Policy<T>::iteration_work() const {
  return model_.iteration(choice_.methods[method_], precond_);
}

// Until the outlook has been measured, it is taken for the best.
template <Number T>
auto Policy<T>::scalable_candidate() const -> Candidate {
  const auto [precond, is_good] = outlook_.value_or(Outlook{Precond::amg, true});
  const Method method = precond == Precond::schur ? Method::gmres : choice_.methods[method_];
  const double iterations = precond == Precond::schur ? 60 : is_good ? 20 : 40;
  return {precond, model_.set_up(precond), iterations * model_.iteration(method, precond),
          usual_trial_share};
}

// With no tolerance, the user has asked for iterations.
template <Number T>
bool Policy<T>::supervises() const {
  return is_free_ && inputs_.options.rtol + inputs_.options.atol > 0 &&
         (may_factor_ || may_use_ilu_ || may_use_scalable());
}

template <Number T>
auto Policy<T>::cheapest_candidate() const -> std::optional<Candidate> {
  if (!supervises()) return std::nullopt;
  const double analysis = knowledge_ == Knowledge::analysis ? 0 : model_.analysis(factor_size_);
  Candidate factors{Precond::direct, analysis + model_.factorisation(factor_size_),
                    model_.substitution(factor_size_), usual_trial_share};
  // The costs are one core's. A GPU or many ranks speed up multigrid far more than an analysis.
  if (is_large() && is_scalable(precond_)) {
    factors.trial_share = 1;
    factors.margin = 5;
  }
  const auto direct = may_factor_ ? std::optional(factors) : std::nullopt;
  const auto unless_direct_is_within = [&](double factor, const Candidate& other) {
    return direct && direct->work(columns_) < factor * other.work(columns_) ? direct : other;
  };
  if (may_use_scalable()) return unless_direct_is_within(is_large() ? 0 : 1, scalable_candidate());
  if (!may_use_ilu_ || precond_ != Precond::jacobi || choice_.methods[method_] == Method::cg)
    return direct;
  // It often fails, gains little where Jacobi works, and is slow on a GPU. So it is for where a
  // factorisation is far dearer, and the larger that is, the longer Jacobi has to show that it
  // fails.
  Candidate ilu{Precond::ilu, model_.set_up(Precond::ilu),
                30 * model_.iteration(Method::bicgstab, Precond::ilu), 0.4, 6};
  ilu.trial_share = larger(ilu.trial_share, 0.04 * factors.work(columns_) / ilu.work(columns_));
  return unless_direct_is_within(3, ilu);
}

template <Number T>
void Policy<T>::learn_about_factors(Context& ctx) {
  FactorBuilder<T>& builder = inputs_.factor_builder();
  const Operator<T>& a = inputs_.problem.reduced();
  if (knowledge_ == Knowledge::none) {
    factor_size_ = builder.guess_size(ctx, a, inputs_.problem.is_hermitian(ctx));
    knowledge_ = Knowledge::guess;
    // A guess may be ten times too high, and a small matrix is soon analysed.
    const double excess = model_.factorisation(factor_size_) / (2 * model_.analysis({}));
    if (a.rows() < most_small_rows && excess > 1)
      factor_size_ = {factor_size_.entries / excess, factor_size_.flops / excess};
    return;
  }
  try {
    factor_size_ = builder.analyse(ctx, a);
  } catch (const OutOfMemory& error) {
    refusal_ = error.what();
  }
  knowledge_ = Knowledge::analysis;
  if (refusal_.empty() && factor_size_.flops > most_automatic_flops) {
    refusal_ =
        format_text("it takes {:.1e} flops, so ask for it with precond direct", factor_size_.flops);
  }
  may_factor_ = !is_true_anywhere(group_of(a.row_layout()), !refusal_.empty());
  if (!may_factor_ && refusal_.empty()) refusal_ = "another rank has too little memory";
}

template <Number T>
std::optional<Precond> Policy<T>::find_candidate(
    Context& ctx, const std::function<bool(const Candidate&)>& test) {
  for (;;) {
    const std::optional<Candidate> candidate = cheapest_candidate();
    if (!candidate || !test(*candidate)) return std::nullopt;
    if (candidate->precond == Precond::direct && knowledge_ != Knowledge::analysis) {
      learn_about_factors(ctx);
    } else if (is_scalable(candidate->precond) && !outlook_) {
      outlook_ = outlook_for(ctx, inputs_.problem, inputs_.hints);
    } else {
      return candidate->precond;
    }
  }
}

template <Number T>
std::optional<Precond> Policy<T>::find_better(Context& ctx, double spent, double remaining) {
  return find_candidate(ctx, [&](const Candidate& candidate) {
    const double work = candidate.work(columns_);
    // A rate that has promised an early end for this long is not to be trusted.
    return spent >= candidate.trial_share * work &&
           larger(remaining, spent / 3) > candidate.margin * work;
  });
}

template <Number T>
Step Policy<T>::first_step(Context& ctx, Index columns, bool is_adjoint) {
  columns_ = columns;
  is_adjoint_ = is_adjoint;
  method_ = first_method();
  spent_ = 0;
  pending_.reset();
  if (std::exchange(has_left_factors_, false)) use(ctx, moved_to_ = Precond::direct);
  if (!supervises()) return step(choice_.why);
  const Index solved = std::exchange(solved_columns_, solved_columns_ + columns);
  if (solved > 0 && !(is_large() && is_scalable(precond_))) {
    const double mean = total_spent_ / static_cast<double>(solved);
    if (const auto better = find_candidate(ctx, [&](const Candidate& candidate) {
          return candidate.precond != Precond::ilu && total_spent_ >= candidate.set_up &&
                 2 * candidate.each_solve <= mean;
        })) {
      return move_to(ctx, *better,
                     format_text("the {} solves so far have cost as much as its set-up", solved));
    }
  }
  if (precond_ != Precond::schur && inputs_.problem.has_zero_on_diagonal()) {
    spent_ = iterations_taken_for_failed * iteration_work() * static_cast<double>(columns);
    if (const auto better = find_better(ctx, spent_, infinite))
      return move_to(ctx, *better, "A has zeros on its diagonal");
  }
  return step(choice_.why);
}

template <Number T>
void Policy<T>::count(Index iterations) {
  const double work = static_cast<double>(iterations) * iteration_work();
  spent_ += work;
  total_spent_ += work;
}

// The first gives a rate to the second, which ends the trial. Later ones are multiples of a GPU's
// interval.
template <Number T>
Index Policy<T>::next_checkpoint(Index done) const {
  const std::optional<Candidate> candidate = cheapest_candidate();
  if (!candidate) return no_index;
  const double each = iteration_work() * static_cast<double>(columns_);
  const double trial =
      smaller(1e15, (candidate->trial_share * candidate->work(columns_) - spent_) / each);
  const auto so_far = static_cast<double>(done);
  const double wanted = so_far < trial / 3 ? trial / 2 : larger(trial, 1.4 * so_far);
  const Index unit = wanted < 48 ? 4 : 24;
  return larger(done / unit + 1, divide_up(static_cast<Index>(wanted) + 1, unit)) * unit;
}

template <Number T>
void Policy<T>::consider(Context& ctx, Index done, double remaining) {
  if (pending_) return;
  const double each = iteration_work() * static_cast<double>(columns_);
  const auto better = find_better(ctx, spent_ + each * static_cast<double>(done), each * remaining);
  if (!better) return;
  const char* method = to_string(choice_.methods[method_]);
  pending_ = {Method::automatic, *better,
              remaining < 1e6 ? format_text("{} with {} would need about {:.0f} more iterations",
                                            method, to_string(precond_), remaining)
                              : format_text("{} with {} had stalled", method, to_string(precond_))};
}

template <Number T>
std::optional<Step> Policy<T>::next_step(Context& ctx, const Failure& failure) {
  const auto [reason, columns, is_at_precision, seems_singular] = failure;
  columns_ = columns;
  if (const std::optional<Step> chosen = std::exchange(pending_, std::nullopt))
    return move_to(ctx, chosen->precond, chosen->why);
  const std::string why = format_text("{} with {} ended in {}", to_string(choice_.methods[method_]),
                                      to_string(precond_), to_string(reason));
  const bool has_more = method_ + 1 < choice_.methods.size();
  const bool is_on_scalable = is_scalable(precond_) && has_chosen(precond_);
  const bool is_last = !has_more && !has_chosen(Precond::ilu) && !is_on_scalable;
  if (is_at_precision || (reason == Reason::indefinite && !inputs_.hints.gradient))
    outlook_ = Outlook{};
  if (is_at_precision) may_use_ilu_ = false;
  // Rounding may be so large only because x has strayed into a null space.
  const double remaining = is_at_precision ? spent_ : infinite;
  // Above a resonance, ams no longer scales.
  const bool is_hopeless = is_last || (precond_ == Precond::ams && reason == Reason::indefinite);
  if (const auto better = find_better(ctx, is_hopeless ? remaining : spent_, remaining))
    return move_to(ctx, *better, why);
  const bool may_be_singular = keeps_small_pivots_ || (seems_singular && !is_at_precision);
  if (precond_ == Precond::direct && may_be_singular && (is_last || is_at_precision))
    return step_for_singular_factors(ctx);
  if (is_last || is_at_precision) return std::nullopt;
  if (has_chosen(Precond::amg) && choice_.methods[method_] == Method::cg)
    return fall_back_on_jacobi(ctx, method_ + 1, why);
  if (!has_more) return fall_back_on_jacobi(ctx, jacobi_method_, why);
  ++method_;
  return step(why);
}

// A may be only nearly singular. If there is no solution, the iterative methods come nearer to the
// least residual.
template <Number T>
std::optional<Step> Policy<T>::step_for_singular_factors(Context& ctx) {
  keeps_small_pivots_ = !keeps_small_pivots_;
  if (keeps_small_pivots_) {
    method_ = first_method();
    Step again = step("the pivots that were replaced may be small, but not zero");
    again.starts_over = true;
    return again;
  }
  if (!has_chosen(Precond::direct)) return std::nullopt;
  has_left_factors_ = true;
  return fall_back_on_jacobi(ctx, jacobi_method_, "A is singular, and its factors have failed");
}

template <Number T>
Step Policy<T>::step_without(Context& ctx, Precond precond, const std::string& cause) {
  if (precond == Precond::direct) refusal_ = cause;
  return fall_back_on_jacobi(ctx, jacobi_method_,
                             format_text("{} has failed: {}", to_string(precond), cause));
}

#define INSTANTIATE(T) template class Policy<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
