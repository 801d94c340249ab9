#pragma once

#include <ferrule/precond/factories.hpp>

#include "linalg/sparse/matrix_product.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "precond/multigrid/near_null_space.hpp"

namespace ferrule::detail {

template <Number T>
struct Transfer {
  std::shared_ptr<SparseMap<T>> prolongator;
  std::shared_ptr<SparseMap<T>> restrictor;  // its adjoint
  std::shared_ptr<SparseMap<T>> coarse_matrix;
};

// One step of smoothed aggregation (Vaněk, Mandel and Brezina, 1996). It keeps its aggregates and
// patterns for new values of the matrix.
template <Number T>
class Coarsening {
 public:
  // `weights` are Jacobi's. The near null space must outlive the coarsening.
  Coarsening(Context& ctx, const SparseMap<T>& a, const Vector<T>& weights,
             const AmgOptions& options, int block_size, const NearNullSpace<T>& near_null_space);

  Index coarse_rows() const { return tentative_.pattern.cols; }
  const NearNullSpace<T>& coarse_near_null_space() const { return tentative_.coarse; }

  // Whether the nodes that nothing is coupled to are still the same ones.
  bool suits(Context& ctx, const SparseMap<T>& a) const;

  // `radius` is the spectral radius of the weighted matrix. There is no transfer if the coarse
  // matrix would take far more work than the fine one has entries.
  std::optional<Transfer<T>> make_transfer(Context& ctx, const SparseMap<T>& a,
                                           const Vector<T>& weights, double radius);
  // Gives the transfers the CSR values that their wide forms read.
  void restore_values(Context& ctx, const SparseMap<T>& a, const Vector<T>& weights, double radius,
                      const Transfer<T>& transfer);

 private:
  Vector<T> smooth_prolongator(Context& ctx, const SparseMap<T>& a, const Vector<T>& weights,
                               double radius);

  const NearNullSpace<T>& near_null_space_;
  double damping_;
  Aggregates aggregates_;
  TentativeProlongator<T> tentative_;
  MatrixProduct p_;
  MatrixProduct ap_{MatrixProduct::Columns::any_order};
  MatrixProduct rap_;
  std::shared_ptr<const TripletPlan> transposition_;
};

}  // namespace ferrule::detail
