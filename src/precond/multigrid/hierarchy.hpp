#pragma once

#include "linalg/sparse/uncoupled_rows.hpp"
#include "precond/multigrid/coarsening.hpp"
#include "precond/multigrid/cycle.hpp"

namespace ferrule::detail {

// Multigrid's levels. Over several ranks they have the bits of one
// process, and its functions are collective.
template <Number T>
class Hierarchy {
 public:
  // The hints are on the layout of `layout_of_finest`, and have a block size.
  Hierarchy(const AmgOptions& options, Hints<T> hints);

  // Returns the V-cycle. A later call has the same pattern, and reuses the coarse unknowns and the
  // patterns.
  Operator<T> set_up(Context& ctx, const SparseMatrix<T>& a);

  bool is_self_adjoint() const { return hints_.is_self_adjoint; }
  const std::vector<MultigridLevel>& levels() const { return levels_; }
  // Whether coarsening stopped at a level that the smoother cannot solve alone.
  bool has_stalled() const { return has_stalled_; }

 private:
  // The cycle works in W, on 2^exponent times each level's matrix.
  template <class W>
  Operator<W> make_cycle(Context& ctx, const SparseMatrix<T>& a, int exponent);
  // Fills in the level, and returns the next coarser matrix if there is one.
  template <class W>
  std::optional<SparseMatrix<T>> set_up_level(Context& ctx, const SparseMatrix<T>& a, int exponent,
                                              CycleLevel<W>& level);
  std::optional<Transfer<T>> coarsen(Context& ctx, std::size_t depth, const Level<T>& fine);
  std::unique_ptr<Interpolation<T>> first_interpolation(Context& ctx, const Level<T>& level) const;

  AmgOptions options_;
  Hints<T> hints_;
  MarkedRows uncoupled_;
  std::vector<Coarsening<T>> coarsenings_;
  std::vector<MultigridLevel> levels_;
  bool has_stalled_ = false;
  bool is_hermitian_ = false;  // the cycle
};

}  // namespace ferrule::detail
