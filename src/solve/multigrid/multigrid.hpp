#pragma once

#include <ferrule/solve/options.hpp>

#include "linalg/sparse/sparse_map.hpp"
#include "solve/multigrid/near_null_space.hpp"

namespace ferrule::detail {

// One V-cycle of smoothed aggregation, from zero. Over several ranks, each has a hierarchy for its
// own block.
template <Number T>
class Multigrid final : public LinearMap<T> {
 public:
  Multigrid(const Layout& rows, int block_size);
  ~Multigrid() override;

  // Drops the hierarchy.
  void clear();
  void set_near_null_space(std::vector<Vector<T>> vectors);
  // Whether the user has said what the matrix's nodes or smooth vectors are.
  bool is_informed() const { return block_size_ > 1 || !given_vectors_.empty(); }
  bool has_whole_nodes() const { return this->rows() % block_size_ == 0; }

  // Builds the hierarchy for the matrix, which must outlive its use. A later call has the same
  // pattern, and reuses the aggregates and patterns.
  void set_up(Context& ctx, SparseMap<T>& a);

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override { cycle(ctx, 0, r, z); }

  // Summed over the ranks. Collective.
  std::vector<MultigridLevel> levels() const;
  // Whether coarsening stopped at a level that the smoother cannot solve alone.
  bool has_stalled() const { return has_stalled_; }

 private:
  struct Stage;

  // Returns the next coarser matrix, or null if there is none.
  SparseMap<T>* set_up_stage(Context& ctx, std::size_t depth);
  void cycle(Context& ctx, std::size_t depth, const Vector<T>& r, Vector<T>& z);

  int block_size_;
  std::vector<Vector<T>> given_vectors_;
  NearNullSpace<T> near_null_space_;
  std::vector<std::unique_ptr<Stage>> stages_;
  bool has_stalled_ = false;
};

}  // namespace ferrule::detail
