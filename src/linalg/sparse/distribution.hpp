#pragma once

// The pattern of a matrix whose rows are distributed over several ranks. Every function that takes
// a context is collective, unless it says otherwise.

#include <ferrule/parallel/range.hpp>

#include "linalg/sparse/pattern.hpp"
#include "linalg/sparse/product_input.hpp"
#include "parallel/exchange.hpp"

namespace ferrule::detail {

// A rank counts columns from its first own one. Its ghosts, which are the other columns that its
// rows use, lie below zero and past its own in their global order. So each row sums as it would in
// one process.
struct ColumnNumbering {
  static constexpr Column unused = INT32_MIN;

  Span<const Index> ghosts;
  Index first_own;
  Index own;
  Index below;

  FERRULE_INLINE Index global(Index column) const {
    if (column < 0) return ghosts[below + column];
    return column < own ? first_own + column : ghosts[below + column - own];
  }

  // `unused` for a column that is neither own nor a ghost.
  FERRULE_INLINE Column local(Index global) const {
    const Index distance = global - first_own;
    if (distance >= 0 && distance < own) return static_cast<Column>(distance);
    const Index ghost = lower_bound(ghosts, 0, ghosts.size(), global);
    if (ghost == ghosts.size() || ghosts[ghost] != global) return unused;
    return static_cast<Column>(ghost - below + (distance < 0 ? 0 : own));
  }
};

struct Distribution {
  Layout rows;
  Layout cols;
  Index nnz = 0;                // on all ranks
  std::vector<Index> ghosts{};  // global and ascending
  Index below = 0;              // the ghosts from lower ranks
  std::shared_ptr<const Route> route{};

  // The own columns and the ghosts.
  Index width() const { return cols.local_size() + std::ssize(ghosts); }

  // For the host.
  ColumnNumbering numbering() const {
    return {{ghosts.data(), std::ssize(ghosts)}, cols.first(), cols.local_size(), below};
  }
};

inline Layout row_layout(const Pattern& pattern) {
  return pattern.distribution ? pattern.distribution->rows : Layout(pattern.rows);
}

inline Layout column_layout(const Pattern& pattern) {
  return pattern.distribution ? pattern.distribution->cols : Layout(pattern.cols);
}

// Like `pattern_from_csr`, for this rank's rows with global columns.
std::shared_ptr<const Pattern> distribute_csr(Context& ctx, const Layout& rows, const Layout& cols,
                                              IndexArray row_offsets, IndexArray columns,
                                              std::shared_ptr<const TripletPlan>& plan);

// Like `plan_triplets`, for any rows.
std::shared_ptr<TripletPlan> distribute_triplets(Context& ctx, const Layout& rows,
                                                 const Layout& cols, IndexArray row_indices,
                                                 IndexArray column_indices);

// Takes over a pattern that nobody shares yet: this rank's rows, with columns counted from `base`.
void distribute_in_place(Context& ctx, const Layout& rows, const Layout& cols, Pattern& pattern,
                         Index base);

// Like `plan_transpose`.
std::shared_ptr<const TripletPlan> plan_distributed_transpose(Context& ctx, const Pattern& pattern);

// The next two are not collective.

Array<Index> global_columns(Context& ctx, const Pattern& pattern);

struct RowAndColumn {
  Index row;
  Index column;
};

// Of the entries in ghost columns, in order, with local numbers.
std::vector<RowAndColumn> places_of_ghost_entries(Context& ctx, const Pattern& pattern);

// Fetches the ghosts of a vector with an element for each column, for one use.
template <class T>
class FetchedGhosts {
 public:
  FetchedGhosts(Context& ctx, const Pattern& pattern, const Array<T>& own)
      : exchange_(pattern.distribution ? pattern.distribution->route : nullptr),
        argument_(pattern.distribution
                      ? with_ghosts(own, exchange_.run(ctx, own), pattern.distribution->below)
                      : with_ghosts(own, no_input<T>(), 0)) {}

  const GhostedVector<T>& argument() const { return argument_; }

 private:
  TypedExchange<T> exchange_;
  GhostedVector<T> argument_;
};

}  // namespace ferrule::detail
