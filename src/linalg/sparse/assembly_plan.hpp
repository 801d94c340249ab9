#pragma once

#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::detail {

// Like `distribute_triplets`, but it leaves out each contribution with an index of −1.
std::shared_ptr<const TripletPlan> plan_assembly(Context& ctx, const Layout& rows,
                                                 const Layout& cols, IndexArray row_indices,
                                                 IndexArray column_indices);

}  // namespace ferrule::detail
