#include "precond/multigrid/hierarchy.hpp"

#include <ferrule/runtime/profile.hpp>

#include "linalg/number_types.hpp"
#include "linalg/product_update.hpp"
#include "precond/chebyshev.hpp"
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
  std::shared_ptr<SparseMap<T>> inverse;  // which makes the rest needless
  std::optional<Chebyshev<T>> smoother;
  std::optional<Coarsening<T>> coarsening;
  std::optional<Transfer<T>> transfer;  // none on the last stage
  Vector<T> coarse_r;
  Vector<T> coarse_z;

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
  for (const auto& stage : stages_) {
    stage->a.reset();
    stage->smoother.reset();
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
  if (a.rows() <= options_.coarsest_rows) {
    stage.inverse = make_dense_inverse(ctx, a);
    return std::nullopt;
  }

  const auto [degree, lowest_share, lanczos_steps] = options_.smoother;
  const Chebyshev<T>& smoother =
      stage.smoother.emplace(ctx, *stage.a, ChebyshevOptions{degree, lowest_share, lanczos_steps});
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
  stage.coarse_r = Vector<T>(coarse_rows);
  stage.coarse_z = Vector<T>(coarse_rows);
  return Operator<T>(std::shared_ptr<LinearMap<T>>(stage.transfer->coarse_matrix));
}

// The restrictor is the prolongator's adjoint, and one smoother serves before and after. So the
// adjoint is the same cycle on the adjoint of each level.
template <Number T>
void Hierarchy<T>::cycle(Context& ctx, std::size_t depth, const Vector<T>& r, Vector<T>& z,
                         bool is_adjoint) {
  Stage& stage = *stages_[depth];
  if (stage.inverse)
    return is_adjoint ? stage.inverse->apply_adjoint(ctx, r, z) : stage.inverse->apply(ctx, r, z);
  Chebyshev<T>& smoother = is_adjoint ? stage.smoother->for_adjoint(ctx) : *stage.smoother;
  smoother.apply(ctx, r, z);
  if (stage.transfer) {
    stage.transfer->restrictor->apply(ctx, smoother.residual(ctx, r, z), stage.coarse_r);
    cycle(ctx, depth + 1, stage.coarse_r, stage.coarse_z, is_adjoint);
    Vector<T> unused;  // a matrix in one process fuses the update
    stage.transfer->prolongator->apply_update(ctx, stage.coarse_z, z, {.kind = UpdateKind::add},
                                              unused);
  }
  smoother.improve(ctx, r, z);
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
