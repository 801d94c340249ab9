#pragma once

#include "linalg/sparse/triplet_plan.hpp"
#include "precond/multigrid/interpolation.hpp"

namespace ferrule::detail {

template <Number T>
struct Transfer {
  std::shared_ptr<SparseMap<T>> prolongator;
  std::shared_ptr<SparseMap<T>> restrictor;
  std::shared_ptr<SparseMap<T>> coarse_matrix;
  bool is_galerkin = true;  // the restrictor is the prolongator's adjoint
};

// The step from one level to the next. It keeps its patterns for new values of the matrix. Its
// functions that take a context are collective.
template <Number T>
class Coarsening {
 public:
  explicit Coarsening(std::unique_ptr<Interpolation<T>> interpolation);

  const Interpolation<T>& interpolation() const { return *interpolation_; }

  // Where the coarse matrix would fill up, it thins the prolongator out. If it cannot, there is
  // none.
  std::optional<Transfer<T>> make_transfer(Context& ctx, const Level<T>& level,
                                           Index finest_entries);

 private:
  // There is none if a product would take more multiplications.
  std::optional<Transfer<T>> make_within(Context& ctx, const Level<T>& level, Index most_terms);
  void forget_patterns();
  Vector<T> adjoint_values(Context& ctx, const Prolongator<T>& p);

  std::unique_ptr<Interpolation<T>> interpolation_;
  MatrixProduct ap_;
  MatrixProduct rap_;
  std::shared_ptr<const TripletPlan> transposition_;
};

}  // namespace ferrule::detail
