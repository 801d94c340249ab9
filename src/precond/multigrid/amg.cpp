#include "linalg/number_types.hpp"
#include "precond/chebyshev.hpp"
#include "precond/kind.hpp"
#include "precond/multigrid/hierarchy.hpp"

namespace ferrule {
namespace detail {
namespace {

template <class T>
class AmgBuilder final : public Builder<T> {
 public:
  AmgBuilder(const AmgOptions& options, const Hints<T>& hints) : options_(options), hints_(hints) {
    if (options_.block_size == 0) options_.block_size = larger(hints.block_size, 1);
  }

  Operator<T> build(Context& ctx, const Operator<T>& a, PreconditionerReport& report) override {
    SparseMap<T>& block = require_sparse("amg", a).own_block(ctx);
    if (!hierarchy_)
      hierarchy_ = std::make_shared<Hierarchy<T>>(a.row_layout(), options_, hints_.near_null_space);
    // The block lives as long as its matrix.
    hierarchy_->set_up(
        ctx, Operator<T>(std::shared_ptr<LinearMap<T>>(std::make_shared<Operator<T>>(a), &block)));
    report.levels = hierarchy_->levels();
    report.has_stalled = is_true_anywhere(group_of(a.row_layout()), hierarchy_->has_stalled());
    return Operator<T>(std::shared_ptr<LinearMap<T>>(hierarchy_));
  }

  bool applies_operator() const override { return true; }

 private:
  AmgOptions options_;
  Hints<T> hints_;
  std::shared_ptr<Hierarchy<T>> hierarchy_;
};

void describe(OptionList& list, AmgOptions& options) {
  list.add("block_size", options.block_size, 0, max_block_size,
           "The unknowns at a node. Zero takes the solver's block_size, or 1.");
  list.add("strength_threshold", options.strength_threshold, 0, 1,
           "A coupling is strong from this share of the strongest at one of its nodes.");
  list.add("prolongator_damping", options.prolongator_damping, 0, 2,
           "The Jacobi step that smooths the prolongator, times the largest eigenvalue.");
  list.add("coarsest_rows", options.coarsest_rows, 1, 2048,
           "A level with at most this many rows is inverted.");
  list.add("max_levels", options.max_levels, 1, 100,
           "The last of this many levels is only smoothed, unless it can be inverted.");
  list.nest("smoother", [&] { describe_polynomial(list, options.smoother); });
}

}  // namespace

PreconditionerKind amg_kind() { return make_kind<AmgBuilder>("amg", describe); }

}  // namespace detail

template <class T>
Preconditioner<T> amg(Context& ctx, const Operator<T>& a, const AmgOptions& options,
                      detail::Given<std::vector<Vector<T>>> near_null_space) {
  const detail::PreconditionerKind kind = detail::amg_kind();
  return detail::set_up_preconditioner(ctx, a, kind, kind.list_options(&options), 0,
                                       std::move(near_null_space));
}

#define INSTANTIATE(T)                                                            \
  template Preconditioner<T> amg(Context&, const Operator<T>&, const AmgOptions&, \
                                 std::vector<Vector<T>>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
