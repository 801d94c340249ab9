#pragma once

#include "linalg/sparse/selection.hpp"
#include "precond/multigrid/coarse_nodes.hpp"
#include "precond/multigrid/interpolation.hpp"

namespace ferrule::detail {

struct CoarsePoints {
  Array<NodeState> states;
  // A row for each point, with an entry if it is a coarse one.
  std::shared_ptr<const Pattern> injection;
};

// Interpolates from the coarse points within two strong couplings. Its functions are collective.
template <Number T>
class ExtendedInterpolation {
 public:
  ExtendedInterpolation(Context& ctx, const Pattern& pattern, Marks is_strong,
                        const CoarsePoints& points, int most_entries);

  // A later call keeps the entries that the first has chosen.
  Prolongator<T> make(Context& ctx, const Factor<T>& a, const CoarsePoints& points);

  // A fine row's strong couplings, and a coarse row's diagonal.
  const Marks& used_entries() const { return is_used_; }

 private:
  Marks is_used_;
  int most_entries_;
  MatrixProduct direct_{MatrixProduct::Columns::any_order};
  MatrixProduct extended_;
  std::shared_ptr<const TripletPlan> truncation_;
};

}  // namespace ferrule::detail
