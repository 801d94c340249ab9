#include "precond/multigrid/hierarchy.hpp"

#include <ferrule/runtime/profile.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/csr_matrix.hpp"
#include "precond/multigrid/dense_inverse.hpp"
#include "precond/single_precision.hpp"

namespace ferrule::detail {
namespace {

// A coarser level with more than this share of the rows would not repay its work.
constexpr double least_reduction = 0.8;

// A cycle on levels that are rounded one by one errs by about epsilon times the root of the
// condition number, of which a contrast between the rows is a factor. This is in powers of two.
constexpr int most_safe_spread = 20;
// A smaller matrix stays in the cache, and the conversions would cost more than they save.
constexpr Index fewest_entries_for_single = 200'000;

// On a GPU, only the finest level repays another storage form.
template <class W, class T>
SparseMatrix<W> ready_for_products(Context& ctx, const SparseMatrix<T>& a, int exponent,
                                   bool is_finest) {
  const SparseMap<T>& matrix = sparse_of(a);
  const bool reads_csr = !is_finest && suits_csr(ctx, *matrix.pattern());
  const SparseMatrix<W> made = [&] {
    if constexpr (std::is_same_v<W, T>) {
      return reads_csr ? csr_matrix(matrix.pattern(), matrix.values().clone(ctx)) : share_matrix(a);
    } else {
      return reads_csr ? csr_matrix(matrix.pattern(), converted<W>(ctx, matrix.values(), exponent))
                       : converted<W>(ctx, matrix, exponent);
    }
  }();
  sparse_of(made).prepare(ctx);
  return share_matrix(made);
}

}  // namespace

template <Number T>
Hierarchy<T>::Hierarchy(const AmgOptions& options, Hints<T> hints)
    : options_(options), hints_(std::move(hints)) {}

template <Number T>
Operator<T> Hierarchy<T>::set_up(Context& ctx, const SparseMatrix<T>& a) {
  const ProfileScope scope(ctx, "multigrid");
  // A row that was left to the smoother has no coarse unknown.
  MarkedRows uncoupled = find_uncoupled_rows(ctx, sparse_of(a), true);
  if (!coarsenings_.empty() && !are_same_rows(ctx, a.row_layout(), uncoupled, uncoupled_))
    coarsenings_.clear();
  uncoupled_ = std::move(uncoupled);
  if constexpr (!std::is_same_v<T, Single<T>>) {
    if (options_.precision == Precision::single ||
        (options_.precision == Precision::automatic && a.nnz() >= fewest_entries_for_single)) {
      const RowSizes sizes = measure_row_sizes(ctx, sparse_of(a));
      if (sizes.spread() <=
          (options_.precision == Precision::single ? most_spread : most_safe_spread))
        return in_other_precision<T>(make_cycle<Single<T>>(ctx, a, -sizes.middle()),
                                     -sizes.middle());
    }
  }
  return make_cycle<T>(ctx, a, 0);
}

template <Number T>
template <class W>
Operator<W> Hierarchy<T>::make_cycle(Context& ctx, const SparseMatrix<T>& a, int exponent) {
  has_stalled_ = false;
  is_hermitian_ = is_self_adjoint() && a.is_hermitian(ctx);
  levels_.clear();
  std::vector<CycleLevel<W>> levels;
  for (std::optional<SparseMatrix<T>> next = share_matrix(a); next;)
    next = set_up_level(ctx, *next, exponent, levels.emplace_back());
  return make_operator<Cycle<W>>(a.row_layout(), std::move(levels), is_hermitian_);
}

template <Number T>
template <class W>
std::optional<SparseMatrix<T>> Hierarchy<T>::set_up_level(Context& ctx, const SparseMatrix<T>& a,
                                                          int exponent, CycleLevel<W>& level) {
  constexpr bool is_full = std::is_same_v<W, T>;
  const std::size_t depth = levels_.size();
  levels_.push_back({a.rows(), a.nnz()});
  if (a.rows() <= options_.coarsest_rows) {
    // Rounded, the inverse of an ill-conditioned matrix would no longer be definite.
    const Operator<T> inverse = make_dense_inverse(ctx, sparse_of(a));
    if constexpr (is_full) {
      level.inverse = inverse;
    } else {
      level.inverse = in_other_precision<W>(inverse, -exponent);
    }
    return std::nullopt;
  }
  const SparseMatrix<W> matrix = ready_for_products<W>(ctx, a, exponent, depth == 0);
  level.smoother = make_smoother(ctx, matrix, options_.smoother, is_self_adjoint());
  // A rounded copy is the cycle's own. With no adjoint to make, it needs only its products.
  if (!is_full && is_hermitian_) sparse_of(matrix).shed_values(ctx);
  if (static_cast<int>(depth) + 1 == options_.max_levels) return std::nullopt;

  const auto coarsen_with = [&](const Vector<T>& weights) {
    return coarsen(ctx, depth,
                   {sparse_of(a), weights, level.smoother->radius(), is_self_adjoint()});
  };
  std::optional<Transfer<T>> transfer;
  if constexpr (is_full) {
    transfer = coarsen_with(level.smoother->weights());
  } else {
    transfer = coarsen_with(converted<T>(ctx, level.smoother->weights(), exponent));
  }
  if (!transfer) return std::nullopt;
  level.is_galerkin = transfer->is_galerkin;
  level.restrictor =
      ready_for_products<W>(ctx, SparseMatrix<T>(std::move(transfer->restrictor)), 0, false);
  level.prolongator =
      ready_for_products<W>(ctx, SparseMatrix<T>(std::move(transfer->prolongator)), 0, false);
  return SparseMatrix<T>(transfer->coarse_matrix);
}

template <Number T>
std::optional<Transfer<T>> Hierarchy<T>::coarsen(Context& ctx, std::size_t depth,
                                                 const Level<T>& fine) {
  if (depth == 0 && !coarsenings_.empty() && !coarsenings_[0].interpolation().suits(ctx, fine))
    coarsenings_.clear();
  if (depth == coarsenings_.size()) {
    coarsenings_.emplace_back(depth == 0 ? first_interpolation(ctx, fine)
                                         : coarsenings_.back().interpolation().coarser(ctx, fine));
  }
  const auto coarse_rows = static_cast<double>(coarsenings_[depth].interpolation().coarse_rows());
  if (coarse_rows == 0) return std::nullopt;
  std::optional<Transfer<T>> transfer;
  if (coarse_rows <= least_reduction * static_cast<double>(levels_[depth].rows))
    transfer = coarsenings_[depth].make_transfer(ctx, fine, levels_.front().nnz);
  has_stalled_ = !transfer;
  return transfer;
}

template <Number T>
std::unique_ptr<Interpolation<T>> Hierarchy<T>::first_interpolation(Context& ctx,
                                                                    const Level<T>& level) const {
  const bool is_classical =
      options_.coarsening != CoarseningKind::automatic
          ? options_.coarsening == CoarseningKind::classical
          : !hints_.near_null_space && (!is_self_adjoint() || hints_.fields ||
                                        (hints_.block_size == 1 && is_anisotropic(ctx, level)));
  return is_classical ? classical_interpolation(ctx, level, options_, hints_)
                      : smoothed_aggregation(ctx, level, options_, hints_);
}

#define INSTANTIATE(T) template class Hierarchy<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
