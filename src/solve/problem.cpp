#include "solve/problem.hpp"

#include "linalg/number_types.hpp"

namespace ferrule::detail {

template <Number T>
Problem<T>::Problem(Context& ctx, const Operator<T>& a, const SolveOptions& options,
                    PenaltyRules rules)
    : given_(a) {
  if (given().declared_traits().hermitian) is_hermitian_ = true;
  SparseMap<T>* matrix = given().as_sparse();
  if (matrix == nullptr) return;
  matrix->prepare(ctx);
  Array<Real<T>> scales(layout().local_size());
  const RowSummary whole = summary_.emplace(summarize_rows(ctx, *matrix, scales));
  penalty_ = PenaltyRows<T>::find(ctx, a, whole, rules);
  if (penalty_) {
    Array<Real<T>> unused(scales.size());
    summary_ = summarize_rows(ctx, sparse_of(penalty_->reduced()), unused);
  }
  const double largest_scale = larger(whole.largest_coupling, whole.largest_diagonal);
  if (options.row_scaled_factor > 0 &&
      largest_scale > options.row_scaled_factor * whole.smallest_scale) {
    row_scales_ = std::move(scales);
  }
  signs_ = summary_->signs;
  has_counted_signs_ = true;
}

template <Number T>
bool Problem<T>::is_hermitian(Context& ctx) {
  if (!is_hermitian_) is_hermitian_ = map_of(reduced()).is_hermitian(ctx);
  return *is_hermitian_;
}

template <Number T>
const std::optional<Both<Index>>& Problem<T>::diagonal_signs(Context& ctx) {
  if (!std::exchange(has_counted_signs_, true)) {
    if (const auto diagonal = given().diagonal(ctx)) signs_ = count_signs(ctx, *diagonal);
  }
  return signs_;
}

template <Number T>
bool Problem<T>::may_be_definite(Context& ctx) {
  const std::optional<Both<Index>>& signs = diagonal_signs(ctx);
  return !signs || larger(signs->first, signs->second) == rows();
}

// Rounding leaves each row a little off, but to either side.
template <Number T>
bool Problem<T>::has_balanced_rows() const {
  constexpr double epsilon = Limits<Real<T>>::epsilon;
  return summary_ && summary_->norm > 0 && summary_->largest_imbalance <= 16 * epsilon &&
         magnitude(summary_->total_imbalance) <= epsilon * static_cast<double>(rows());
}

template <Number T>
bool Problem<T>::annihilates_constants(Context& ctx) {
  if (!annihilates_constants_)
    annihilates_constants_ = has_balanced_rows() || seems_to_annihilate_constants(ctx, given());
  return *annihilates_constants_;
}

#define INSTANTIATE(T) template class Problem<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
