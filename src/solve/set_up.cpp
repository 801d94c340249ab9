#include "solve/set_up.hpp"

#include <cmath>
#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/runtime/profile.hpp>

#include "linalg/number_types.hpp"
#include "runtime/collectives.hpp"
#include "solve/options.hpp"

namespace ferrule::detail {
namespace {

// A matrix stays one, and weights stay weights, so that a method can fuse them.
template <class T>
Operator<T> explicit_adjoint(Context& ctx, const Operator<T>& a) {
  if (SparseMap<T>* matrix = map_of(a).as_sparse()) return Operator<T>(matrix->adjoint(ctx));
  const auto weights = map_of(a).pointwise_weights(ctx);
  if (!weights) return adjoint(a);
  Vector<T> conjugates(a.row_layout());
  conjugate(ctx, *weights, conjugates);
  return Diagonal<T>(std::move(conjugates));
}

template <class T>
bool is_far_from_overflow(const RowSummary& rows) {
  return !Limits<Real<T>>::single && rows.smallest_scale > 1e-40 && rows.norm < 1e40;
}

}  // namespace

template <Number T>
SetUp<T>::SetUp(const Operator<T>& a, const std::optional<Operator<T>>& user_m,
                const SolveOptions& options, const Hints<T>& hints)
    : a_(a),
      user_m_(user_m),
      options_(options),
      hints_(hints),
      monitor_interval_(
          least_over(group(), options.monitor ? options.monitor_interval : no_index)) {}

template <Number T>
void SetUp<T>::follow_changes(Context& ctx) {
  const std::uint64_t a_version = map_of(a_).version();
  const std::uint64_t m_version = user_m_ ? map_of(*user_m_).version() : 0;
  const std::vector<Index> changes = sum_over(
      group(), {!policy_ || a_version_ != a_version ? 1 : 0, m_version_ != m_version ? 1 : 0});
  if (changes[0] + changes[1] == 0) return;

  const ProfileScope scope(ctx, "set-up");
  a_version_ = a_version;
  m_version_ = m_version;
  forget_preconditioner();
  const Precond earlier = policy_ ? policy_->moved_to() : Precond::automatic;
  if (changes[0] > 0) {
    plain_.problem.reset();
    adjoint_.problem.reset();
  }
  policy_.emplace(ctx,
                  typename Policy<T>::Inputs{problem(ctx, false), user_m_, options_, hints_,
                                             [this]() -> auto& { return factor_builder(); }},
                  earlier);
}

template <Number T>
Problem<T>& SetUp<T>::problem(Context& ctx, bool is_adjoint) {
  std::optional<Problem<T>>& kept = (is_adjoint ? adjoint_ : plain_).problem;
  if (kept) return *kept;
  // The simple preconditioners gain too little to repay a copy of the matrix.
  const bool takes_identity_rows =
      !user_m_ && !is_adjoint &&
      (options_.precond == Precond::automatic || is_scalable(options_.precond));
  const bool evens_out_rows =
      user_m_ ? report_of(*user_m_) != nullptr : options_.precond != Precond::none;
  return kept.emplace(ctx, is_adjoint ? explicit_adjoint(ctx, a_) : a_, options_,
                      PenaltyRules{takes_identity_rows, evens_out_rows});
}

template <Number T>
Correction<T>& SetUp<T>::correction(Index column) {
  while (std::ssize(corrections_) <= column) corrections_.emplace_back(a_.row_layout(), options_);
  return corrections_[column];
}

template <Number T>
void SetUp<T>::forget_preconditioner() {
  for (Correction<T>& correction : corrections_) correction.set_system(nullptr);
  plain_.system.reset();
  adjoint_.system.reset();
  m_.reset();
  report_ = {};
  m_is_current_ = false;
}

// Null for none, and for the user's.
template <Number T>
std::unique_ptr<Builder<T>> SetUp<T>::make_builder(const Step& step) const {
  const PreconditionerKind& kind = kind_of(step.precond);
  if (!kind.list_options) return nullptr;
  const OptionList options = kind.options_from(options_.precond_options);
  if (const char* key = step.option_for_definiteness()) options.find(key)->set("true");
  // The policy's choice must not depend on the split.
  if (step.precond == Precond::ilu && options_.precond == Precond::automatic)
    options.find("ilu.gather")->set("true");
  return kind.make_builder(options, hints_);
}

template <Number T>
FactorBuilder<T>& SetUp<T>::factor_builder() {
  if (!factor_builder_) factor_builder_ = make_builder({Method::refinement, Precond::direct});
  return static_cast<FactorBuilder<T>&>(*factor_builder_);
}

template <Number T>
void SetUp<T>::build(Context& ctx, const Step& step) {
  const bool is_same_kind =
      built_for_ && built_for_->precond == step.precond &&
      !built_for_->option_for_definiteness() == !step.option_for_definiteness() &&
      built_for_->keeps_small_pivots == step.keeps_small_pivots;
  if (is_same_kind && m_is_current_) return;
  const ProfileScope scope(ctx, "set-up");
  forget_preconditioner();
  const bool factors = step.precond == Precond::direct;
  if (!is_same_kind) builder_ = factors ? nullptr : make_builder(step);
  built_for_ = step;
  if (factors) factor_builder().keep_small_pivots(step.keeps_small_pivots);
  Builder<T>* builder = factors ? &factor_builder() : builder_.get();
  const Problem<T>& plain = problem(ctx, false);
  const Operator<T> a = plain.penalty() != nullptr && is_scalable(step.precond)
                            ? plain.penalty()->decoupled(ctx)
                            : plain.reduced();
  m_ = builder != nullptr ? builder->build(ctx, a, report_) : user_m_;
  ctx.synchronize();
  m_is_current_ = true;
}

template <Number T>
Step SetUp<T>::prepare(Context& ctx, Step step) {
  std::string cause;
  if (step.precond == Precond::direct && policy().has_chosen(step.precond)) {
    try {
      build(ctx, step);
    } catch (const OutOfMemory& error) {
      cause = error.what();
    }
    // Ranks may differ in their memory.
    if (is_true_anywhere(group(), !cause.empty()) && cause.empty())
      cause = "another rank has too little memory";
  } else {
    build(ctx, step);
    if (report_.has_stalled && policy().has_chosen(step.precond))
      cause = "its coarsening has stalled";
  }
  if (cause.empty()) return step;
  step = policy().step_without(ctx, step.precond, cause);
  build(ctx, step);
  return step;
}

template <Number T>
auto SetUp<T>::system(Context& ctx, bool is_adjoint)
    -> const std::shared_ptr<PreconditionedSystem<T>>& {
  std::shared_ptr<PreconditionedSystem<T>>& kept = (is_adjoint ? adjoint_ : plain_).system;
  if (kept) return kept;
  const Problem<T>& own = problem(ctx, is_adjoint);
  kept = std::make_shared<PreconditionedSystem<T>>(
      PreconditionedSystem<T>{own.reduced(), m_ && is_adjoint ? explicit_adjoint(ctx, *m_) : m_,
                              built_for_ && is_factorisation(built_for_->precond, user_m_)});
  // M·r is then about r over A's norm, so no solve or cycle need be spent on measuring it.
  if (const std::optional<RowSummary>& rows = own.summary();
      rows && rows->norm > 0 && is_finite(rows->norm) &&
      (kept->is_nearly_exact ||
       (built_for_ && is_scalable(built_for_->precond) && is_far_from_overflow<T>(*rows)))) {
    kept->safe_exponent = std::ilogb(rows->norm) / 4;
  }
  return kept;
}

template <Number T>
void SetUp<T>::describe(SolveResult& result) const {
  if (built_for_) result.precond = built_for_->precond;
  const PreconditionerReport* of_user = user_m_ ? report_of(*user_m_) : nullptr;
  const PreconditionerReport& report = of_user != nullptr ? *of_user : report_;
  result.levels = report.levels;
  if (!report.factors.kind.empty()) result.factors = report.factors;
  result.depends_on_split = map_of(a_).declared_traits().depends_on_split ||
                            (m_ && map_of(*m_).declared_traits().depends_on_split);
}

#define INSTANTIATE(T) template class SetUp<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
