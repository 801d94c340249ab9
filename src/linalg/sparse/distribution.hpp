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

  // Takes them in any order, and with repeats.
  void set_ghosts(std::vector<Index> columns);

  // For a kernel, with the ghosts copied to an array.
  auto numbering(const Array<Index>& copied) const {
    return bundle<ColumnNumbering>(read(copied), by_value(cols.first()),
                                   by_value(cols.local_size()), by_value(below));
  }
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

// In one process, it has no ghosts.
inline Distribution distribution_of(const Pattern& pattern) {
  return pattern.distribution ? *pattern.distribution
                              : Distribution{Layout(pattern.rows), Layout(pattern.cols)};
}

// On all ranks.
inline Index global_nnz(const Pattern& pattern) {
  return pattern.distribution ? pattern.distribution->nnz : pattern.nnz();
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

// The same for columns that are numbered for these ghosts, of which it keeps those in use.
void distribute_numbered(Context& ctx, Distribution distribution, Pattern& pattern);

// Like `plan_transpose`.
std::shared_ptr<const TripletPlan> plan_distributed_transpose(Context& ctx, const Pattern& pattern);

// The next three are not collective.

// Of each entry.
Array<Index> global_rows(Context& ctx, const Pattern& pattern);
Array<Index> global_columns(Context& ctx, const Pattern& pattern);

struct RowAndColumn {
  Index row;
  Index column;
};

// Of the entries in ghost columns, in order, with local numbers.
std::vector<RowAndColumn> places_of_ghost_entries(Context& ctx, const Pattern& pattern);

// Fetches the ghosts of arrays that have `width` elements for each of a pattern's columns.
template <class T>
class GhostFetcher {
 public:
  explicit GhostFetcher(const Pattern& pattern, Index width = 1) {
    if (!pattern.distribution) return;
    exchange_.emplace(pattern.distribution->route, width);
    below_ = pattern.distribution->below * width;
  }

  // A kernel's argument, which is good until the next call.
  GhostedVector<T> operator()(Context& ctx, const Array<T>& own) {
    return with_ghosts(own, exchange_ ? exchange_->run(ctx, own) : no_input<T>(), below_);
  }

 private:
  std::optional<TypedExchange<T>> exchange_;
  Index below_ = 0;
};

}  // namespace ferrule::detail
