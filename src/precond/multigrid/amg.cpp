#include <ferrule/linalg/operator_algebra.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/constructions.hpp"
#include "precond/multigrid/coarse_nodes.hpp"
#include "precond/multigrid/dense_lines.hpp"
#include "precond/multigrid/hierarchy.hpp"
#include "precond/multigrid/nodes.hpp"
#include "precond/multigrid/row_balance.hpp"
#include "precond/normal_form.hpp"
#include "precond/part.hpp"

namespace ferrule {
namespace detail {
namespace {

// It brings the matrix into a form that a hierarchy takes, in four steps, and undoes each of them
// on the inverse.
template <class T>
class AmgBuilder final : public Builder<T> {
 public:
  AmgBuilder(const AmgOptions& options, const Hints<T>& hints) : options_(options), hints_(hints) {
    if (options.block_size > 0) hints_.block_size = options.block_size;
  }

  Operator<T> build(Context& ctx, const Operator<T>& given, PreconditionerReport& report) override {
    require_sparse("amg", given);
    const SparseMatrix<T> a = share_matrix(given);
    if (!hierarchy_) find_dense_lines(ctx, a);
    const NormalForm<T> normal(
        ctx,
        dense_lines_ ? submatrix(ctx, a, dense_lines_->others(), dense_lines_->others())
                     : share_matrix(given),
        hints_.is_self_adjoint);
    if (!hierarchy_ || hierarchy_->is_self_adjoint() != normal.is_self_adjoint())
      make_hierarchy(ctx, normal);
    const Operator<T> inverse = normal.for_original(set_up_balanced(ctx, normal));
    report.levels = hierarchy_->levels();
    report.has_stalled = hierarchy_->has_stalled();
    return dense_lines_ ? dense_lines_->extend(ctx, a, inverse) : inverse;
  }

  bool applies_operator() const override { return true; }

 private:
  void find_dense_lines(Context& ctx, const SparseMatrix<T>& a) {
    const Index block_size = larger(hints_.block_size, 1);
    dense_lines_ = DenseLines<T>::find(ctx, a);
    if (dense_lines_ && dense_lines_->others().layout().global_size() % block_size == 0) {
      hints_ = hints_.restricted(ctx, a.row_layout(), dense_lines_->others());
      return;
    }
    dense_lines_.reset();
    if (a.rows() % block_size == 0) return;
    throw UsageError("amg: the " + std::to_string(a.rows()) +
                     " rows are no multiple of the block size " + std::to_string(block_size));
  }

  void make_hierarchy(Context& ctx, const NormalForm<T>& normal) {
    const Layout& given = normal.matrix().row_layout();
    Hints<T> hints = hints_;
    hints.is_self_adjoint = normal.is_self_adjoint();
    hints = complete_hints(ctx, sparse_of(normal.matrix()), std::move(hints));
    const Layout rows = layout_of_finest(given, {hints.block_size, options_.coarsest_rows});
    move_.reset();
    if (rows != given) {
      move_ = {matrix_of_ones<T>(ctx, identity_pattern(ctx, rows, given)),
               matrix_of_ones<T>(ctx, identity_pattern(ctx, given, rows))};
      hints = hints.with_rows(given.global_size(), [&]<class Value>(const Vector<Value>& vector) {
        return Vector<Value>(rows, redistribute<Value>(ctx, vector, given, rows));
      });
    }
    hierarchy_.emplace(options_, std::move(hints));
  }

  Operator<T> set_up_balanced(Context& ctx, const NormalForm<T>& normal) {
    const std::optional<Diagonal<T>> factors =
        normal.is_self_adjoint() ? std::nullopt : balance_rows(ctx, normal.matrix());
    if (!factors) return set_up(ctx, normal.matrix());
    SparseMatrix<T> balanced = normal.matrix().clone(ctx);
    balanced.scale_rows(ctx, *factors);
    return set_up(ctx, balanced) * *factors;
  }

  Operator<T> set_up(Context& ctx, const SparseMatrix<T>& a) {
    if (!move_) return hierarchy_->set_up(ctx, a);
    const Operator<T> cycle =
        hierarchy_->set_up(ctx, multiply(ctx, move_->there, multiply(ctx, a, move_->back)));
    const Operator<T> there = move_->there;
    return adjoint(there) * cycle * there;
  }

  // Between the matrix's layout and the hierarchy's.
  struct Move {
    SparseMatrix<T> there;
    SparseMatrix<T> back;
  };

  AmgOptions options_;
  Hints<T> hints_;
  std::optional<DenseLines<T>> dense_lines_;
  std::optional<Move> move_;
  std::optional<Hierarchy<T>> hierarchy_;
};

}  // namespace

void describe_amg(OptionList& list, AmgOptions& options) {
  list.add("coarsening", options.coarsening, {"auto", "aggregation", "classical"},
           "How it chooses coarse unknowns.");
  list.add("block_size", options.block_size, 0, max_block_size,
           "The unknowns at a node. Zero takes the solver's block_size, or follows the hints.");
  list.add("strength_threshold", options.strength_threshold, 0, 1,
           "A coupling is strong from this share of the strongest at one of its nodes.");
  list.add("prolongator_damping", options.prolongator_damping, 0, 2,
           "The Jacobi step that smooths the prolongator, times the largest eigenvalue.");
  list.add("interpolation_entries", options.interpolation_entries, 1, 100,
           "With classical coarsening, the most coarse points that a fine one takes.");
  list.add("coarsest_rows", options.coarsest_rows, 1, 2048,
           "A level with at most this many rows is inverted.");
  list.add("max_levels", options.max_levels, 1, 100,
           "The last of this many levels is only smoothed, unless it can be inverted.");
  list.add("precision", options.precision, {"auto", "full", "single"},
           "What the cycle works in. With auto, it is single unless the rows differ much in size.");
  list.nest("smoother", [&] { describe_polynomial(list, options.smoother); });
}

PreconditionerKind amg_kind() { return make_kind<AmgBuilder>("amg", describe_amg); }

}  // namespace detail

template <class T>
Preconditioner<T> amg(Context& ctx, const Operator<T>& a, const AmgOptions& options,
                      detail::Given<SystemHints<T>> hints) {
  return detail::set_up_with_hints(ctx, a, detail::amg_kind(), &options, std::move(hints));
}

#define INSTANTIATE(T) \
  template Preconditioner<T> amg(Context&, const Operator<T>&, const AmgOptions&, SystemHints<T>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
