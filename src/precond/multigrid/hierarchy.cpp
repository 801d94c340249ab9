#include "precond/multigrid/hierarchy.hpp"

#include <ferrule/runtime/profile.hpp>

#include "linalg/number_types.hpp"
#include "precond/multigrid/coarsening.hpp"
#include "precond/multigrid/dense_inverse.hpp"

namespace ferrule::detail {
namespace {

// A coarser level with more than this share of the rows would not repay its work.
constexpr double least_reduction = 0.8;

}  // namespace

template <Number T>
struct Hierarchy<T>::Stage {
  SparseMatrix<T> a;
  std::shared_ptr<Chebyshev<T>> smoother;
  std::optional<Coarsening<T>> coarsening;
  std::optional<Transfer<T>> transfer;  // none on the last stage
};

template <Number T>
Hierarchy<T>::Hierarchy(const Layout& rows, const AmgOptions& options, Hints<T> hints)
    : LinearMap<T>(rows, rows), options_(options), hints_(std::move(hints)) {}

template <Number T>
Hierarchy<T>::~Hierarchy() = default;

template <Number T>
void Hierarchy<T>::set_up(Context& ctx, const SparseMatrix<T>& a) {
  const ProfileScope scope(ctx, "multigrid");
  // A row that was left to the smoother has no coarse unknown.
  MarkedRows uncoupled = find_uncoupled_rows(ctx, sparse_of(a), true);
  if (!stages_.empty() && !are_same_rows(ctx, a.row_layout(), uncoupled, uncoupled_))
    stages_.clear();
  uncoupled_ = std::move(uncoupled);
  cycle_.reset();
  for (const auto& stage : stages_) {
    stage->a = {};
    stage->smoother.reset();
    stage->transfer.reset();
  }
  has_stalled_ = false;
  std::vector<CycleLevel<T>> levels;
  for (std::optional<SparseMatrix<T>> next = share_matrix(a); next;) {
    const std::size_t depth = levels.size();
    if (depth == stages_.size()) stages_.push_back(std::make_unique<Stage>());
    stages_[depth]->a = std::move(*next);
    next = set_up_stage(ctx, depth, levels.emplace_back());
  }
  stages_.resize(levels.size());
  const bool is_hermitian = is_self_adjoint() && a.is_hermitian(ctx);
  cycle_ = std::make_unique<Cycle<T>>(this->row_layout(), std::move(levels), is_hermitian);
}

template <Number T>
Level<T> Hierarchy<T>::level_of(const Stage& stage) const {
  return {sparse_of(stage.a), stage.smoother->weights(), stage.smoother->radius(),
          is_self_adjoint()};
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

template <Number T>
std::optional<SparseMatrix<T>> Hierarchy<T>::set_up_stage(Context& ctx, std::size_t depth,
                                                          CycleLevel<T>& level) {
  Stage& stage = *stages_[depth];
  if (stage.a.rows() <= options_.coarsest_rows) {
    level.inverse.emplace(make_dense_inverse(ctx, sparse_of(stage.a)));
    return std::nullopt;
  }
  level.smoother = stage.smoother =
      make_smoother(ctx, stage.a, options_.smoother, is_self_adjoint());
  if (static_cast<int>(depth) + 1 == options_.max_levels) return std::nullopt;

  const Level<T> fine = level_of(stage);
  if (depth == 0 && stage.coarsening && !stage.coarsening->interpolation().suits(ctx, fine)) {
    stages_.resize(1);
    stage.coarsening.reset();
  }
  if (!stage.coarsening) {
    stage.coarsening.emplace(
        depth == 0 ? first_interpolation(ctx, fine)
                   : stages_[depth - 1]->coarsening->interpolation().coarser(ctx, fine));
  }
  const Index coarse_rows = stage.coarsening->interpolation().coarse_rows();
  if (coarse_rows == 0) return std::nullopt;
  if (static_cast<double>(coarse_rows) <= least_reduction * static_cast<double>(stage.a.rows()))
    stage.transfer = stage.coarsening->make_transfer(ctx, fine);
  has_stalled_ = !stage.transfer;
  if (!stage.transfer) return std::nullopt;
  level.restrictor.emplace(stage.transfer->restrictor);
  level.prolongator.emplace(stage.transfer->prolongator);
  level.is_galerkin = stage.transfer->is_galerkin;
  return SparseMatrix<T>(stage.transfer->coarse_matrix);
}

template <Number T>
std::optional<Operator<T>> Hierarchy<T>::widened(Context& ctx, int width) {
  if (is_distributed(this->row_layout())) return std::nullopt;
  for (const auto& stage : stages_) {
    if (stage->coarsening && stage->transfer)
      stage->coarsening->restore_values(ctx, level_of(*stage), *stage->transfer);
  }
  return cycle_->widened(ctx, width);
}

template <Number T>
std::vector<MultigridLevel> Hierarchy<T>::levels() const {
  std::vector<MultigridLevel> levels;
  levels.reserve(stages_.size());
  for (const auto& stage : stages_) levels.push_back({stage->a.rows(), stage->a.nnz()});
  return levels;
}

#define INSTANTIATE(T) template class Hierarchy<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
