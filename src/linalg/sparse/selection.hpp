#pragma once

// Choices of entries and of indices by marks. Each function is collective.

#include <ferrule/linalg/submatrix.hpp>

#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::detail {

// One for each entry or row: zero, or not.
using Marks = Array<std::uint8_t>;

struct MarkedRows {
  Marks marks;
  Index count = 0;  // on all ranks
};

bool are_same_rows(Context& ctx, const Layout& layout, const MarkedRows& a, const MarkedRows& b);

// The plan whose contributions are a pattern's entries, and which keeps those that are marked.
std::shared_ptr<const TripletPlan> plan_selection(Context& ctx, const Pattern& pattern,
                                                  const Marks& kept);

// The indices that are marked, or those that are not, counted from `first`. It is not collective.
Array<Index> list_marked(Context& ctx, const Marks& marks, bool are_marked, Index first);

// The same, over all ranks.
IndexSet indices_where(Context& ctx, const Layout& layout, const Marks& marks, bool are_marked);

}  // namespace ferrule::detail
