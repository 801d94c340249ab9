#pragma once

#include <ferrule/precond/factories.hpp>

#include "linalg/sparse/sparse_map.hpp"
#include "precond/multigrid/cycle.hpp"
#include "precond/multigrid/near_null_space.hpp"

namespace ferrule::detail {

// One V-cycle of smoothed aggregation, from zero. Over several ranks, each has a hierarchy for its
// own block.
template <Number T>
class Hierarchy final : public LinearMap<T> {
 public:
  // The block size is at least one. The vectors may be null.
  Hierarchy(const Layout& rows, const AmgOptions& options,
            std::shared_ptr<const std::vector<Vector<T>>> near_null_space);
  ~Hierarchy() override;

  // For this rank's block. A later call has the same pattern, and reuses the aggregates and
  // patterns.
  void set_up(Context& ctx, const Operator<T>& block);

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    run_cycle<T>(ctx, cycle_, r, z, false);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    run_cycle<T>(ctx, cycle_, r, z, !block_is_hermitian(ctx));
  }
  std::optional<Operator<T>> widened(Context& ctx, int width) override;

  OperatorTraits declared_traits() const override {
    return {.recordable = true, .depends_on_split = is_distributed(this->row_layout())};
  }
  bool is_hermitian(Context& ctx) override {
    return !is_true_anywhere(group_of(this->row_layout()), !block_is_hermitian(ctx));
  }

  // Summed over the ranks. Collective.
  std::vector<MultigridLevel> levels() const;
  // Whether coarsening stopped at a level that the smoother cannot solve alone.
  bool has_stalled() const { return has_stalled_; }

 private:
  struct Stage;

  // Returns the next coarser matrix, if there is one.
  std::optional<Operator<T>> set_up_stage(Context& ctx, std::size_t depth);
  bool block_is_hermitian(Context& ctx);

  AmgOptions options_;
  std::shared_ptr<const std::vector<Vector<T>>> given_vectors_;
  NearNullSpace<T> near_null_space_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::vector<CycleLevel<T>> cycle_;
  bool has_stalled_ = false;
  std::optional<bool> block_is_hermitian_;
};

}  // namespace ferrule::detail
