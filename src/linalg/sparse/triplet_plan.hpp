#pragma once

#include <bit>
#include <ferrule/parallel/sort.hpp>

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

struct Route;

// Packs a place in a matrix into one number that sorts by row, then by column.
struct PlaceCode {
  int column_bits;

  explicit PlaceCode(Index cols)
      : column_bits(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(cols)))) {}

  FERRULE_INLINE SortKey key(Index row, Index column) const {
    return static_cast<SortKey>(row) << column_bits | static_cast<SortKey>(column);
  }
  FERRULE_INLINE Index row(SortKey key) const { return static_cast<Index>(key >> column_bits); }
  FERRULE_INLINE Column column(SortKey key) const {
    return static_cast<Column>(key & ((SortKey{1} << column_bits) - 1));
  }
};

// Which contributions make up each entry of a pattern.
struct TripletPlan {
  std::shared_ptr<Pattern> pattern;  // which changes only until a matrix has it
  Index contributions = 0;
  // The contributions in the order of the entries. Empty if they came in that order.
  Array<SortPosition> order;
  // Where each entry's contributions start in that order. Empty if each has one.
  Array<SortPosition> starts;
  // Set if they must first go to the ranks that have their rows.
  std::shared_ptr<const Route> route{};
};

// The keys are valid places, one for each contribution.
std::shared_ptr<TripletPlan> plan_from_keys(Context& ctx, Index rows, Index cols,
                                            Array<SortKey> keys);

// Sums each entry's contributions, or their conjugates.
template <class T>
void gather_values(Context& ctx, const TripletPlan& plan, const Array<T>& contributions,
                   Vector<T>& values, bool conjugate = false);

template <class T>
SparseMatrix<T> matrix_from_plan(Context& ctx, const TripletPlan& plan,
                                 const Array<T>& contributions, bool conjugate = false);

}  // namespace ferrule::detail
