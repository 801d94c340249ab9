#pragma once

#include "linalg/sparse/uncoupled_rows.hpp"
#include "precond/multigrid/cycle.hpp"
#include "precond/multigrid/interpolation.hpp"

namespace ferrule::detail {

// Multigrid's levels, which it applies as one V-cycle. Over several ranks they have the bits of one
// process, and its functions are collective.
template <Number T>
class Hierarchy final : public LinearMap<T> {
 public:
  // The layout is that of `layout_of_finest`. The hints are on it, and have a block size.
  Hierarchy(const Layout& rows, const AmgOptions& options, Hints<T> hints);
  ~Hierarchy() override;

  // A later call has the same pattern, and reuses the coarse unknowns and the patterns.
  void set_up(Context& ctx, const SparseMatrix<T>& a);

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override { cycle_->apply(ctx, r, z); }
  void apply_adjoint(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    cycle_->apply_adjoint(ctx, r, z);
  }
  std::optional<Operator<T>> widened(Context& ctx, int width) override;
  OperatorTraits declared_traits() const override { return cycle_->declared_traits(); }

  bool is_self_adjoint() const { return hints_.is_self_adjoint; }
  std::vector<MultigridLevel> levels() const;
  // Whether coarsening stopped at a level that the smoother cannot solve alone.
  bool has_stalled() const { return has_stalled_; }

 private:
  struct Stage;

  // Fills in the level, and returns the next coarser matrix if there is one.
  std::optional<SparseMatrix<T>> set_up_stage(Context& ctx, std::size_t depth,
                                              CycleLevel<T>& level);
  std::unique_ptr<Interpolation<T>> first_interpolation(Context& ctx, const Level<T>& level) const;
  Level<T> level_of(const Stage& stage) const;

  AmgOptions options_;
  Hints<T> hints_;
  MarkedRows uncoupled_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::unique_ptr<Cycle<T>> cycle_;
  bool has_stalled_ = false;
};

}  // namespace ferrule::detail
