// The direct solver as a preconditioner. Over several ranks, each factors the whole matrix.

#include "graph/separator_guess.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/whole_matrix.hpp"
#include "precond/direct/condition.hpp"
#include "precond/direct/factorisation.hpp"
#include "precond/single_precision.hpp"

namespace ferrule {
namespace detail {
namespace {

template <Number T>
class WideInverse final : public LinearMap<T> {
 public:
  WideInverse(const Layout& layout, const Factors<T>& factors, int width)
      : LinearMap<T>(layout, layout),
        factors_(factors),
        width_(width),
        work_(width * work_size(*factors.structure)) {}

  void apply(Context& ctx, const Vector<T>& b, Vector<T>& x) override {
    substitute_wide(ctx, factors_, false, width_, b, x, work_);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& b, Vector<T>& x) override {
    substitute_wide(ctx, factors_, true, width_, b, x, work_);
  }
  OperatorTraits declared_traits() const override { return {.recordable = true}; }

 private:
  const Factors<T>& factors_;
  int width_;
  Array<T> work_;
};

template <Number T>
class Inverse final : public LinearMap<T> {
 public:
  Inverse(const Layout& layout, Factors<T> factors, const std::shared_ptr<const Route>& to_all)
      : LinearMap<T>(layout, layout),
        factors_(std::move(factors)),
        work_(work_size(*factors_.structure)) {
    if (to_all) exchange_.emplace(to_all);
  }

  void apply(Context& ctx, const Vector<T>& b, Vector<T>& x) override { solve(ctx, b, x, false); }
  void apply_adjoint(Context& ctx, const Vector<T>& b, Vector<T>& x) override {
    solve(ctx, b, x, true);
  }
  std::optional<Operator<T>> widened(Context& /*ctx*/, int width) override {
    if (exchange_) return std::nullopt;
    return make_operator<WideInverse<T>>(Layout(this->rows() * width), factors_, width);
  }
  OperatorTraits declared_traits() const override {
    return {.hermitian = factors_.structure->is_hermitian, .recordable = !exchange_};
  }

 private:
  void solve(Context& ctx, const Vector<T>& b, Vector<T>& x, bool is_adjoint) {
    substitute(ctx, factors_, is_adjoint, exchange_ ? exchange_->run(ctx, b) : read(b), x, work_,
               this->row_layout().first());
  }

  Factors<T> factors_;
  Array<T> work_;
  std::optional<TypedExchange<T>> exchange_;
};

template <class T>
class FullBuilder final : public FactorBuilder<T> {
 public:
  explicit FullBuilder(const DirectOptions& options)
      : estimates_condition_(options.estimate_condition), factorisation_(options) {}

  Operator<T> build(Context& ctx, const Operator<T>& a, PreconditionerReport& report) override {
    SparseMap<T>& whole = whole_of(ctx, a);
    Factors<T> factors = factorisation_.run(ctx, whole, report.factors);
    if (estimates_condition_) report.factors.condition = estimate_condition(ctx, whole, factors);
    return make_operator<Inverse<T>>(a.row_layout(), std::move(factors), whole_.route_to_all());
  }

  FactorSize guess_size(Context& ctx, const Operator<T>& a, bool is_hermitian) override {
    const Pattern& pattern = *whole_of(ctx, a).pattern();
    const auto starts = read(pattern.offsets).on_host();
    const auto columns = read(pattern.columns).on_host();
    const double separator =
        guess_separator({starts.data(), starts.data() + starts.size()}, columns.data());
    const double triangles = is_hermitian ? 1 : 2;
    return {triangles * entries_for_separator(separator),
            triangles * flops_for_separator(separator)};
  }

  FactorSize analyse(Context& ctx, const Operator<T>& a) override {
    return factorisation_.analyse(ctx, whole_of(ctx, a));
  }

  void keep_small_pivots(bool keeps) override { factorisation_.keep_small_pivots(keeps); }

 private:
  SparseMap<T>& whole_of(Context& ctx, const Operator<T>& a) {
    return whole_.gather(ctx, require_sparse("direct", a));
  }

  bool estimates_condition_;
  Factorisation<T> factorisation_;
  WholeMatrix<T> whole_;
};

// It hands each call to the builder of the precision that is wanted and that the matrix fits.
template <class T>
class DirectBuilder final : public FactorBuilder<T> {
 public:
  DirectBuilder(const DirectOptions& options, const Hints<T>& /*hints*/)
      : wants_single_(options.precision == Precision::single), full_(options), single_(options) {}

  Operator<T> build(Context& ctx, const Operator<T>& a, PreconditionerReport& report) override {
    if constexpr (!std::is_same_v<T, Single<T>>) {
      if (const auto rounded = round(ctx, a)) {
        return in_other_precision<T>(single_.build(ctx, rounded->first, report), rounded->second);
      }
    }
    return full_.build(ctx, a, report);
  }

  FactorSize guess_size(Context& ctx, const Operator<T>& a, bool is_hermitian) override {
    return full_.guess_size(ctx, a, is_hermitian);
  }

  FactorSize analyse(Context& ctx, const Operator<T>& a) override {
    if constexpr (!std::is_same_v<T, Single<T>>) {
      if (const auto rounded = round(ctx, a)) return single_.analyse(ctx, rounded->first);
    }
    return full_.analyse(ctx, a);
  }

  void keep_small_pivots(bool keeps) override {
    full_.keep_small_pivots(keeps);
    single_.keep_small_pivots(keeps);
  }

 private:
  // 2^exponent · A, and that exponent.
  std::optional<std::pair<SparseMatrix<Single<T>>, int>> round(Context& ctx,
                                                               const Operator<T>& a) const {
    if (!wants_single_) return std::nullopt;
    const SparseMap<T>& matrix = require_sparse("direct", a);
    const RowSizes sizes = measure_row_sizes(ctx, matrix);
    if (sizes.spread() > most_spread) return std::nullopt;
    return std::pair(converted<Single<T>>(ctx, matrix, -sizes.middle()), -sizes.middle());
  }

  bool wants_single_;
  FullBuilder<T> full_;
  FullBuilder<Single<T>> single_;
};

void describe(OptionList& list, DirectOptions& options) {
  list.add("factoring", options.factoring, {"auto", "ldl", "lu"},
           "With ldl, a Hermitian matrix is never taken for definite. With lu, none is taken for "
           "Hermitian.");
  list.add("ordering", options.ordering, {"auto", "minimum-degree", "dissection", "natural"},
           "The order of elimination.");
  list.add("memory_limit", options.memory_limit, 0, OptionList::unbounded,
           "The most GB that a factorisation may take. Zero is all that the device has.");
  list.add(
      "precision", options.precision, {"auto", "full", "single"},
      "What the factors are in. Single halves their memory, and takes more steps; auto is full.");
  list.add("estimate_condition", options.estimate_condition,
           "Estimate the condition number, which takes up to eleven solves.");
}

}  // namespace

PreconditionerKind direct_kind() { return make_kind<DirectBuilder>("direct", describe); }

}  // namespace detail

template <class T>
Preconditioner<T> direct(Context& ctx, const Operator<T>& a, const DirectOptions& options) {
  const detail::PreconditionerKind kind = detail::direct_kind();
  return detail::set_up_preconditioner(ctx, a, kind, kind.list_options(&options));
}

#define INSTANTIATE(T) \
  template Preconditioner<T> direct(Context&, const Operator<T>&, const DirectOptions&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
