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
  std::optional<Operator<T>> a;
  std::optional<Coarsening<T>> coarsening;
  std::optional<Transfer<T>> transfer;  // none on the last stage

  SparseMap<T>& matrix() const { return *map_of(*a).as_sparse(); }
};

template <Number T>
Hierarchy<T>::Hierarchy(const Layout& rows, const AmgOptions& options,
                        std::shared_ptr<const std::vector<Vector<T>>> near_null_space)
    : LinearMap<T>(rows, rows), options_(options), given_vectors_(std::move(near_null_space)) {
  if (this->rows() % options.block_size == 0) return;
  throw UsageError("amg: the " + std::to_string(this->rows()) +
                   " rows are no multiple of the block size " + std::to_string(options.block_size));
}

template <Number T>
Hierarchy<T>::~Hierarchy() = default;

template <Number T>
void Hierarchy<T>::set_up(Context& ctx, const Operator<T>& block) {
  const ProfileScope scope(ctx, "multigrid");
  if (!stages_.empty() && stages_[0]->coarsening &&
      !stages_[0]->coarsening->suits(ctx, *map_of(block).as_sparse())) {
    stages_.clear();
  }
  cycle_.clear();
  for (const auto& stage : stages_) {
    stage->a.reset();
    stage->transfer.reset();
  }
  has_stalled_ = false;
  block_is_hermitian_.reset();
  std::size_t depth = 0;
  for (std::optional<Operator<T>> a = block; a; a = set_up_stage(ctx, depth++)) {
    if (depth == stages_.size()) stages_.push_back(std::make_unique<Stage>());
    stages_[depth]->a = a;
  }
  stages_.resize(depth);
}

template <Number T>
std::optional<Operator<T>> Hierarchy<T>::set_up_stage(Context& ctx, std::size_t depth) {
  Stage& stage = *stages_[depth];
  SparseMap<T>& a = stage.matrix();
  CycleLevel<T>& level = cycle_.emplace_back();
  if (a.rows() <= options_.coarsest_rows) {
    level.inverse.emplace(make_dense_inverse(ctx, a));
    return std::nullopt;
  }

  const auto [degree, lowest_share, lanczos_steps] = options_.smoother;
  level.smoother = std::make_shared<Chebyshev<T>>(
      ctx, *stage.a, ChebyshevOptions{degree, lowest_share, lanczos_steps});
  const Chebyshev<T>& smoother = *level.smoother;
  if (static_cast<int>(depth) + 1 == options_.max_levels) return std::nullopt;
  if (!stage.coarsening && depth == 0) {
    near_null_space_ =
        NearNullSpace<T>::from(ctx, a.rows(), options_.block_size, given_vectors_.get());
    stage.coarsening.emplace(ctx, a, smoother.weights(), options_, options_.block_size,
                             near_null_space_);
  } else if (!stage.coarsening) {
    const NearNullSpace<T>& space = stages_[depth - 1]->coarsening->coarse_near_null_space();
    stage.coarsening.emplace(ctx, a, smoother.weights(), options_, space.count, space);
  }

  const Index coarse_rows = stage.coarsening->coarse_rows();
  if (coarse_rows == 0) return std::nullopt;
  if (static_cast<double>(coarse_rows) <= least_reduction * static_cast<double>(a.rows())) {
    stage.transfer = stage.coarsening->make_transfer(ctx, a, smoother.weights(), smoother.radius());
  }
  has_stalled_ = !stage.transfer;
  if (has_stalled_) return std::nullopt;
  level.set_transfers(Operator<T>(stage.transfer->restrictor),
                      Operator<T>(stage.transfer->prolongator));
  return Operator<T>(std::shared_ptr<LinearMap<T>>(stage.transfer->coarse_matrix));
}

template <Number T>
std::optional<Operator<T>> Hierarchy<T>::widened(Context& ctx, int width) {
  if (is_distributed(this->row_layout())) return std::nullopt;
  for (std::size_t depth = 0; depth < stages_.size(); ++depth) {
    Stage& stage = *stages_[depth];
    if (!stage.coarsening || !stage.transfer) continue;
    const Chebyshev<T>& smoother = *cycle_[depth].smoother;
    stage.coarsening->restore_values(ctx, stage.matrix(), smoother.weights(), smoother.radius(),
                                     *stage.transfer);
  }
  return wide_cycle<T>(ctx, cycle_, this->rows(), width, block_is_hermitian(ctx));
}

template <Number T>
bool Hierarchy<T>::block_is_hermitian(Context& ctx) {
  if (!block_is_hermitian_) {
    const SetUpScope set_up(ctx);
    block_is_hermitian_ = stages_[0]->matrix().is_hermitian(ctx);
  }
  return *block_is_hermitian_;
}

template <Number T>
std::vector<MultigridLevel> Hierarchy<T>::levels() const {
  ProcessGroup* group = group_of(this->row_layout());
  std::vector<Index> sizes(2 * -least_over(group, -std::ssize(stages_)));
  for (std::size_t depth = 0; depth < stages_.size(); ++depth) {
    sizes[2 * depth] = stages_[depth]->matrix().rows();
    sizes[2 * depth + 1] = stages_[depth]->matrix().pattern()->nnz();
  }
  sizes = sum_over(group, std::move(sizes));
  std::vector<MultigridLevel> levels;
  for (std::size_t k = 0; k < sizes.size(); k += 2) levels.push_back({sizes[k], sizes[k + 1]});
  return levels;
}

#define INSTANTIATE(T) template class Hierarchy<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
