#include "precond/direct/factorisation.hpp"

#include <algorithm>
#include <ferrule/portable/random.hpp>

#include "linalg/number_types.hpp"
#include "precond/direct/pivot_search.hpp"
#include "runtime/clock.hpp"
#include "runtime/context_state.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

// From here, a step or two of refinement reach the rounding error.
template <class T>
constexpr double acceptable_error = Limits<Real<T>>::single ? 1e-4 : 1e-9;

// A pivot that was replaced may have falsified the inertia, unless A is singular.
template <class T>
bool is_acceptable(double error, const Inertia& inertia) {
  return error <=
         acceptable_error<T> / (inertia.replaced > 0 && !Limits<Real<T>>::single ? 100 : 1);
}

// Up to here, GMRES soon makes up for the factors.
template <class T>
constexpr double refinable_error = Limits<Real<T>>::single ? 1e-2 : 1e-4;
// A search for pivots has one core, and this takes it about a second.
constexpr double flops_of_quick_search = 1e10;

// What careful pivoting may raise a tree's flops to.
double most_flops_from(const FrontTree& tree) { return 1e9 + 20 * tree.flops(); }

void require_memory(const Context& ctx, const DirectOptions& options, double bytes) {
  const auto device = static_cast<double>(ctx.device().memory_bytes());
  const bool has_limit = options.memory_limit > 0;
  const double limit = has_limit ? 1e9 * options.memory_limit : device;
  if (limit == 0 || bytes <= limit) return;
  throw OutOfMemory(format_text(
      "out of memory: the factorisation needs at least {:.3g} GB, and {} {:.3g} GB", 1e-9 * bytes,
      has_limit ? "direct.memory_limit is" : ctx.device().name() + " has", 1e-9 * limit));
}

}  // namespace

template <Number T>
FactorSize Factorisation<T>::analyse(Context& ctx, SparseMap<T>& a) {
  const Clock::time_point start = Clock::now();
  is_fresh_ = false;
  const bool is_hermitian = options_.factoring != FactorKind::lu && a.is_hermitian(ctx);
  const Survey survey(a);
  is_finite_ = survey.is_finite;
  // A shifted Laplacian is indefinite, and yet seldom needs to pivot.
  const bool seems_definite = survey.has_one_sign && options_.factoring != FactorKind::ldl;
  analyse_for(ctx, survey,
              !is_hermitian    ? Factoring::general
              : seems_definite ? Factoring::definite
                               : Factoring::indefinite);
  is_fresh_ = true;
  analysis_seconds_ = seconds_since(start);
  return size();
}

template <Number T>
void Factorisation<T>::analyse_for(Context& ctx, const Survey& survey, Factoring factoring) {
  structure_.reset();
  factoring_ = factoring;
  delayed_pivots_ = 0;
  analysis_.emplace(survey.pattern,
                    balance(survey.pattern, survey.sizes, factoring, most_scale_exponent<T>),
                    options_, state_of(ctx).queue->host_threads());
  make_structure(ctx);
}

template <Number T>
Factors<T> Factorisation<T>::run(Context& ctx, SparseMap<T>& a, FactorReport& report) {
  const Clock::time_point start = Clock::now();
  const double earlier_seconds = is_fresh_ ? analysis_seconds_ : 0;
  factor_seconds_ = 0;
  if (structure_ && (structure_->lift != lift_ ||
                     (structure_->granularity.subtree_share > 0 && !computes_on_host(ctx))))
    make_structure(ctx);
  std::optional<Outcome> outcome;
  if (structure_ && !is_fresh_ &&
      structure_->is_hermitian == (options_.factoring != FactorKind::lu && a.is_hermitian(ctx))) {
    outcome = factor_and_try(ctx, a);
    if (!(outcome->error <= larger(acceptable_error<T>, 100 * first_error_))) outcome.reset();
  }
  report = {};
  report.reuses_analysis = outcome.has_value();
  if (!outcome) {
    if (!is_fresh_) analyse(ctx, a);
    is_fresh_ = false;
    first_error_ = outcome.emplace(factor_after_analysis(ctx, a)).error;
  }
  describe(*outcome, report);
  report.factor_seconds = factor_seconds_;
  report.analysis_seconds = earlier_seconds + seconds_since(start) - factor_seconds_;
  return std::move(outcome->factors);
}

template <Number T>
auto Factorisation<T>::factor_after_analysis(Context& ctx, SparseMap<T>& a) -> Outcome {
  Outcome outcome = factor_and_try(ctx, a);
  if (!is_finite_ || is_acceptable<T>(outcome.error, outcome.inertia)) return outcome;
  if (factoring_ == Factoring::definite) {
    const bool is_definite = outcome.inertia.positive == 0 || outcome.inertia.negative == 0;
    if (is_definite && outcome.inertia.replaced == 0) return outcome;
    outcome.factors = {};
    analyse_for(ctx, Survey(a), Factoring::indefinite);
    outcome = factor_and_try(ctx, a);
  }
  if (factoring_ == Factoring::indefinite) delay_unstable_pivots(ctx, a, outcome);
  if (is_worth_a_search(ctx, outcome)) pivot_by_search(ctx, a, outcome);
  return outcome;
}

template <Number T>
bool Factorisation<T>::is_worth_a_search(Context& ctx, const Outcome& outcome) const {
  if (!(outcome.error <= refinable_error<T>)) return true;
  return factoring_ == Factoring::general && size().flops <= flops_of_quick_search &&
         !find_unstable_pivots(ctx, outcome.factors).empty();
}

template <Number T>
void Factorisation<T>::pivot_by_search(Context& ctx, SparseMap<T>& a, Outcome& outcome) {
  outcome.factors = {};
  const Survey survey(a);
  const bool was_general = factoring_ == Factoring::general;
  if (!was_general) analyse_for(ctx, survey, Factoring::general);
  const double most_flops = most_flops_from(analysis_->tree);
  if (std::optional<PivotOrder> order = search_pivots(*analysis_, a, most_flops)) {
    Balance balance = analysis_->balance;
    balance.row_of_column = std::move(order->row_of_column);
    Analysis other(survey.pattern, std::move(balance), {.order = std::move(order->columns)}, 1);
    const auto change_over = [&] {
      std::swap(*analysis_, other);
      make_structure(ctx);
    };
    if (other.tree.flops() <= most_flops) {
      change_over();
      Outcome searched = factor_and_try(ctx, a);
      // In a singular matrix, the search and the device may round to quite different pivots.
      if (!was_general || !(searched.error > outcome.error)) {
        delayed_pivots_ = order->delayed;
        outcome = std::move(searched);
        return;
      }
      change_over();
    }
  }
  outcome = factor_and_try(ctx, a);
}

// For a Hermitian matrix. The fronts' sizes must be known before the device starts, so a pivot is
// delayed by changing the order and factoring again. Each round moves those that are still unstable
// further up the tree.
template <Number T>
void Factorisation<T>::delay_unstable_pivots(Context& ctx, SparseMap<T>& a, Outcome& outcome) {
  const double most_flops = most_flops_from(analysis_->tree);
  for (const int fronts : {1, 2, 4, 16, INT32_MAX}) {
    if (is_acceptable<T>(outcome.error, outcome.inertia)) return;
    const std::vector<Vertex> places = find_unstable_pivots(ctx, outcome.factors);
    if (places.empty()) return;
    Sequence sequence = analysis_->sequence;
    delay(sequence, analysis_->tree, places, fronts);
    FrontTree tree(analysis_->graph, sequence);
    if (tree.flops() > most_flops || tree.order == analysis_->tree.order) return;
    outcome.factors = {};
    delayed_pivots_ = std::count(sequence.is_delayed.begin(), sequence.is_delayed.end(), true);
    analysis_->sequence = std::move(sequence);
    analysis_->tree = std::move(tree);
    make_structure(ctx);
    outcome = factor_and_try(ctx, a);
  }
}

template <Number T>
FactorSize Factorisation<T>::size() const {
  const double triangles = factoring_ == Factoring::general ? 2 : 1;
  return {triangles * analysis_->tree.entries(), triangles * analysis_->tree.flops()};
}

template <Number T>
void Factorisation<T>::make_structure(const Context& ctx) {
  structure_.reset();
  const bool is_hermitian = factoring_ != Factoring::general;
  require_memory(ctx, options_, sizeof(T) * size().entries);
  auto structure = std::make_shared<const Structure>(ctx, *analysis_, is_hermitian, lift_);
  require_memory(ctx, options_, static_cast<double>(sizeof(T) * structure->entries()));
  structure_ = std::move(structure);
}

template <Number T>
auto Factorisation<T>::factor_and_try(Context& ctx, SparseMap<T>& a) -> Outcome {
  const Clock::time_point start = Clock::now();
  Outcome outcome{factor(ctx, structure_, factoring_, *a.pattern(), a.values()), {}, 0};
  outcome.inertia = count_signs(ctx, outcome.factors);

  const Balance& scales = analysis_->balance;
  const Index n = structure_->size();
  std::vector<T> known(n);
  std::vector<T> row_scales(n);
  RandomStream random(0, 0);
  for (Index k = 0; k < n; ++k) {
    known[k] =
        scaled(T{static_cast<Real<T>>(2 * random.uniform() - 1)}, scales.column_exponents[k]);
    row_scales[k] = scaled(T{1}, scales.row_exponents[k]);
  }
  Vector<T> x(std::move(known));
  Vector<T> b(n);
  Vector<T> r(n);
  Array<T> work(work_size(*structure_));
  a.apply(ctx, x, b);
  substitute(ctx, outcome.factors, false, read(b), x, work);
  a.apply(ctx, x, r);
  axpy(ctx, -1, b, r);
  const Vector<T> weights(std::move(row_scales));
  for (Vector<T>* vector : {&b, &r}) pointwise_multiply(ctx, weights, *vector, *vector);
  const double residual = norm2(ctx, r);
  outcome.error = residual == 0 ? 0 : residual / norm2(ctx, b);
  factor_seconds_ += seconds_since(start);
  return outcome;
}

template <Number T>
void Factorisation<T>::describe(const Outcome& outcome, FactorReport& report) const {
  const auto [positive, negative, replaced] = outcome.inertia;
  const bool is_general = factoring_ == Factoring::general;
  const bool is_definite = factoring_ == Factoring::definite && (positive == 0 || negative == 0);
  report.kind = is_general ? "lu" : is_definite ? "cholesky" : "ldl";
  const auto triangle = static_cast<Index>(analysis_->tree.entries());
  report.entries = is_general ? 2 * triangle - structure_->size() : triangle;
  report.flops = (is_complex<T> ? 4 : 1) * size().flops;
  report.bytes = structure_->entries() * Index{sizeof(T)};
  report.positive_eigenvalues = is_general ? 0 : positive;
  report.negative_eigenvalues = is_general ? 0 : negative;
  report.zero_pivots = replaced;
  report.delayed_pivots = delayed_pivots_;
  report.unmatched_row = analysis_->balance.unmatched_row;
}

#define INSTANTIATE(T) template class Factorisation<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
