// ILU(k) and incomplete Cholesky. Over several ranks, each factors its own block, or the whole.

#include <algorithm>

#include "linalg/number_types.hpp"
#include "linalg/sparse/triplet_plan.hpp"
#include "linalg/sparse/whole_matrix.hpp"
#include "precond/direct/factors.hpp"
#include "precond/direct/survey.hpp"
#include "precond/ilu/incomplete_factors.hpp"
#include "precond/ilu/level_pattern.hpp"
#include "precond/part.hpp"
#include "runtime/collectives.hpp"

namespace ferrule {
namespace detail {
namespace {

// The factors, and those of the adjoint once they have been asked for.
template <class T>
struct BothFactors {
  IncompleteFactors<T> plain;
  bool is_hermitian;
  std::optional<IncompleteFactors<T>> adjoint{};

  const IncompleteFactors<T>& for_adjoint(Context& ctx) {
    if (is_hermitian) return plain;
    if (adjoint) return *adjoint;
    const SetUpScope set_up(ctx);
    const auto plan = plan_transpose(ctx, *plain.structure->pattern);
    IncompleteFactors<T> made{std::make_shared<IncompleteStructure>(ctx, plan->pattern),
                              Vector<T>(plain.values.size()), plain.columns, plain.rows};
    gather_values(ctx, *plan, plain.values, made.values, true);
    ctx.synchronize();
    return adjoint.emplace(std::move(made));
  }
};

template <Number T>
class IncompleteInverse final : public LinearMap<T> {
 public:
  IncompleteInverse(const Layout& layout, std::shared_ptr<BothFactors<T>> factors,
                    bool is_hermitian, int width = 1)
      : LinearMap<T>(layout, layout),
        factors_(std::move(factors)),
        is_hermitian_(is_hermitian),
        width_(width),
        work_(layout.local_size()) {}

  void apply(Context& ctx, const Vector<T>& b, Vector<T>& x) override {
    solve_incompletely(ctx, factors_->plain, width_, b, x, work_);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& b, Vector<T>& x) override {
    solve_incompletely(ctx, factors_->for_adjoint(ctx), width_, b, x, work_);
  }
  std::optional<Operator<T>> widened(Context& /*ctx*/, int width) override {
    return make_operator<IncompleteInverse>(Layout(this->rows() * width), factors_, is_hermitian_,
                                            width);
  }
  OperatorTraits declared_traits() const override {
    return {.hermitian = is_hermitian_,
            .recordable = true,
            .depends_on_split = is_distributed(this->row_layout())};
  }

 private:
  std::shared_ptr<BothFactors<T>> factors_;
  bool is_hermitian_;  // on all ranks
  int width_;
  Array<T> work_;
};

std::shared_ptr<const Array<Line>> lines_of(std::span<const Vertex> numbers,
                                            std::span<const int> exponents) {
  std::vector<Line> lines;
  lines.reserve(numbers.size());
  for (const Vertex number : numbers) lines.push_back({number, exponents[number]});
  return std::make_shared<Array<Line>>(std::move(lines));
}

template <class T>
class IluBuilder final : public Builder<T> {
 public:
  IluBuilder(const IluOptions& options, const Hints<T>& /*hints*/) : options_(options) {}

  Operator<T> build(Context& ctx, const Operator<T>& a, PreconditionerReport& report) override {
    SparseMap<T>& given = require_sparse("ilu", a);
    if (!options_.gather) return factor(ctx, given, report);
    return whole_.distributed(ctx, factor(ctx, whole_.gather(ctx, given), report));
  }

 private:
  Operator<T> factor(Context& ctx, SparseMap<T>& a, PreconditionerReport& report) {
    SparseMap<T>& block = a.own_block(ctx);
    const Survey survey(block);
    const bool is_definite = survey.has_one_sign && block.is_hermitian(ctx);
    const Balance scales =
        balance(survey.pattern, survey.sizes,
                is_definite ? Factoring::definite : Factoring::general, most_scale_exponent<T>);
    if (!structure_ || is_definite != was_definite_ || scales.row_of_column != matching_)
      make_structure(ctx, survey.pattern, scales.row_of_column, is_definite);
    const auto factors = std::make_shared<BothFactors<T>>(
        BothFactors<T>{{structure_, Vector<T>(structure_->pattern->nnz()),
                        lines_of(scales.row_of_column, scales.row_exponents),
                        lines_of(ascending(survey.pattern.size()), scales.column_exponents)},
                       is_definite});

    // Manteuffel's shift (1980). A large one makes the diagonal dominant, which cannot break down.
    constexpr double first_shift = 1e-3;
    constexpr double last_shift = 1e6;
    double shift = options_.shift;
    while (!(factor_incompletely(ctx, *block.pattern(), block.values(), is_definite, shift,
                                 factors->plain) &&
             (is_definite || is_stable(ctx, factors->plain))) &&
           survey.is_finite && shift < last_shift) {
      shift = larger(first_shift, 2.5 * shift);
    }
    ProcessGroup* group = group_of(a.row_layout());
    report.incomplete_entries = sum_over(group, {structure_->pattern->nnz()})[0];
    // The bits of positive numbers have their order.
    report.shift = same_bits<double>(-least_over(group, -same_bits<Index>(shift)));
    return make_operator<IncompleteInverse<T>>(a.row_layout(), factors,
                                               !is_true_anywhere(group, !is_definite));
  }

  void make_structure(Context& ctx, const Lists& pattern, const std::vector<Vertex>& matching,
                      bool is_definite) {
    structure_.reset();
    // A Hermitian matrix may store a zero on one side only.
    Lists filled = pattern_with_fill(
        is_definite ? symmetric_graph(pattern, matching).neighbours : pattern, matching,
        options_.levels,
        options_.fill_limit > 0
            ? static_cast<Index>(options_.fill_limit * static_cast<double>(pattern.items.size()))
            : no_index);
    structure_ = std::make_shared<IncompleteStructure>(
        ctx, std::make_shared<Pattern>(Pattern{pattern.size(), pattern.size(),
                                               Array<Index>(std::move(filled.starts)),
                                               Array<Column>(std::move(filled.items))}));
    matching_ = matching;
    was_definite_ = is_definite;
  }

  // Sound pivots may still leave triangles whose solves grow without bound (Chow and Saad, 1997).
  static bool is_stable(Context& ctx, IncompleteFactors<T>& factors) {
    const Index n = factors.rows->size();
    const auto unscaled = lines_of(ascending(static_cast<Vertex>(n)), std::vector<int>(n));
    // It borrows the values, to solve in the scaled system.
    IncompleteFactors<T> of_b{factors.structure, std::move(factors.values), unscaled, unscaled};
    Vector<T> ones(n);
    Vector<T> x(n);
    Array<T> work(n);
    fill(ctx, ones, 1);
    solve_incompletely(ctx, of_b, 1, ones, x, work);
    factors.values = std::move(of_b.values);
    return norm_max(ctx, x) <= (Limits<Real<T>>::single ? 1e5 : 1e10);
  }

  IluOptions options_;
  WholeMatrix<T> whole_;
  std::shared_ptr<const IncompleteStructure> structure_;
  std::vector<Vertex> matching_;
  bool was_definite_ = false;
};

}  // namespace

void describe_ilu(OptionList& list, IluOptions& options) {
  list.add("levels", options.levels, 0, 100,
           "The level of the fill that it keeps: the k of ILU(k).");
  list.add("shift", options.shift, 0, 1000,
           "The share of the diagonal to add to it. A breakdown raises it.");
  list.add("fill_limit", options.fill_limit, 0, 1e6,
           "Unless zero, it takes fewer levels to keep within this many times A's entries.");
  list.add("gather", options.gather,
           "Over ranks, each factors the whole matrix, which gives the bits of one process.");
}

PreconditionerKind ilu_kind() { return make_kind<IluBuilder>("ilu", describe_ilu); }

}  // namespace detail

template <class T>
Preconditioner<T> ilu(Context& ctx, const Operator<T>& a, const IluOptions& options) {
  const detail::PreconditionerKind kind = detail::ilu_kind();
  return detail::set_up_preconditioner(ctx, a, kind, kind.list_options(&options));
}

#define INSTANTIATE(T) \
  template Preconditioner<T> ilu(Context&, const Operator<T>&, const IluOptions&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
