#include "solve/multigrid/multigrid.hpp"

#include <ferrule/runtime/profile.hpp>

#include "linalg/number_types.hpp"
#include "solve/chebyshev.hpp"
#include "solve/multigrid/coarsening.hpp"
#include "solve/multigrid/dense_inverse.hpp"
#include "solve/options.hpp"
#include "solve/preconditioner.hpp"

namespace ferrule::detail {
namespace {

constexpr Polynomial smoothing{.degree = 2, .lowest_share = 1.0 / 6};
constexpr Index most_dense_rows = 256;
// A coarser level with more than this share of the rows would not repay its work.
constexpr double least_reduction = 0.8;

}  // namespace

template <Number T>
struct Multigrid<T>::Stage {
  SparseMap<T>* a = nullptr;
  std::unique_ptr<LinearMap<T>> inverse;  // which makes the rest needless
  std::optional<Chebyshev<T>> smoother;
  std::optional<Coarsening<T>> coarsening;
  std::optional<Transfer<T>> transfer;  // none on the last stage
  Vector<T> coarse_r;
  Vector<T> coarse_z;
};

template <Number T>
Multigrid<T>::Multigrid(const Layout& rows, int block_size)
    : LinearMap<T>(rows, rows), block_size_(block_size) {}

template <Number T>
Multigrid<T>::~Multigrid() = default;

template <Number T>
void Multigrid<T>::clear() {
  stages_.clear();
  near_null_space_ = {};
}

template <Number T>
void Multigrid<T>::set_near_null_space(std::vector<Vector<T>> vectors) {
  if (std::ssize(vectors) > max_block_size) {
    throw UsageError("a near null space has at most " + std::to_string(max_block_size) +
                     " vectors");
  }
  for (const Vector<T>& vector : vectors)
    require_layout("a near null space's vector", this->row_layout(), vector.layout());
  given_vectors_ = std::move(vectors);
  clear();
}

template <Number T>
void Multigrid<T>::set_up(Context& ctx, SparseMap<T>& a) {
  if (!has_whole_nodes()) {
    throw UsageError("amg: the " + std::to_string(a.rows()) +
                     " rows are no multiple of the block size " + std::to_string(block_size_));
  }
  const ProfileScope scope(ctx, "multigrid");
  if (!stages_.empty() && stages_[0]->coarsening && !stages_[0]->coarsening->suits(ctx, a))
    stages_.clear();
  for (const auto& stage : stages_) {
    stage->smoother.reset();
    stage->transfer.reset();
  }
  has_stalled_ = false;
  std::size_t depth = 0;
  for (SparseMap<T>* matrix = &a; matrix != nullptr; matrix = set_up_stage(ctx, depth++)) {
    if (depth == stages_.size()) stages_.push_back(std::make_unique<Stage>());
    stages_[depth]->a = matrix;
  }
  stages_.resize(depth);
}

template <Number T>
SparseMap<T>* Multigrid<T>::set_up_stage(Context& ctx, std::size_t depth) {
  Stage& stage = *stages_[depth];
  SparseMap<T>& a = *stage.a;
  if (a.rows() <= most_dense_rows) {
    stage.inverse = make_dense_inverse(ctx, a);
    return nullptr;
  }

  const Chebyshev<T>& smoother = stage.smoother.emplace(
      ctx, a, jacobi_weights(ctx, a.diagonal(ctx).value_or(Vector<T>()), false), smoothing);
  if (!stage.coarsening && depth == 0) {
    near_null_space_ = NearNullSpace<T>::from(ctx, a.rows(), block_size_, given_vectors_);
    stage.coarsening.emplace(ctx, a, smoother.weights(), block_size_, near_null_space_);
  } else if (!stage.coarsening) {
    const NearNullSpace<T>& space = stages_[depth - 1]->coarsening->coarse_near_null_space();
    stage.coarsening.emplace(ctx, a, smoother.weights(), space.count, space);
  }

  const Index coarse_rows = stage.coarsening->coarse_rows();
  if (coarse_rows == 0) return nullptr;
  if (static_cast<double>(coarse_rows) <= least_reduction * static_cast<double>(a.rows())) {
    stage.transfer = stage.coarsening->make_transfer(ctx, a, smoother.weights(), smoother.radius());
  }
  has_stalled_ = !stage.transfer;
  if (has_stalled_) return nullptr;
  stage.coarse_r = Vector<T>(coarse_rows);
  stage.coarse_z = Vector<T>(coarse_rows);
  return stage.transfer->coarse_matrix.get();
}

template <Number T>
void Multigrid<T>::cycle(Context& ctx, std::size_t depth, const Vector<T>& r, Vector<T>& z) {
  Stage& stage = *stages_[depth];
  if (stage.inverse) return stage.inverse->apply(ctx, r, z);
  Chebyshev<T>& smoother = *stage.smoother;
  smoother.apply(ctx, r, z);
  if (stage.transfer) {
    Vector<T>& residual = smoother.spare();
    stage.a->apply_update(ctx, z, residual, {.kind = UpdateKind::residual, .b = &r});
    stage.transfer->restrictor->apply(ctx, residual, stage.coarse_r);
    cycle(ctx, depth + 1, stage.coarse_r, stage.coarse_z);
    stage.transfer->prolongator->apply_update(ctx, stage.coarse_z, z, {.kind = UpdateKind::add});
  }
  smoother.improve(ctx, r, z);
}

template <Number T>
std::vector<MultigridLevel> Multigrid<T>::levels() const {
  ProcessGroup* group = group_of(this->row_layout());
  std::vector<Index> sizes(2 * -least_over(group, -std::ssize(stages_)));
  for (std::size_t depth = 0; depth < stages_.size(); ++depth) {
    sizes[2 * depth] = stages_[depth]->a->rows();
    sizes[2 * depth + 1] = stages_[depth]->a->pattern()->nnz();
  }
  sizes = sum_over(group, std::move(sizes));
  std::vector<MultigridLevel> levels;
  for (std::size_t k = 0; k < sizes.size(); k += 2) levels.push_back({sizes[k], sizes[k + 1]});
  return levels;
}

#define INSTANTIATE(T) template class Multigrid<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
