#pragma once

#include <cstdint>
#include <ferrule/linalg/sparse_matrix.hpp>
#include <ferrule/parallel/bundle.hpp>

#include "linalg/sparse/memo.hpp"

namespace ferrule::detail {

using Column = std::int32_t;
inline constexpr Index max_dimension = INT32_MAX;

// The first position in [first, last) whose element is not below `value`.
template <class T>
FERRULE_INLINE Index lower_bound(Span<const T> sorted, Index first, Index last, T value) {
  if (first >= last) return first;
  // It selects, where a branch would be mispredicted half of the time.
  for (Index count = last - first; count > 1; count -= count / 2)
    first += sorted[first + count / 2 - 1] < value ? count / 2 : 0;
  return first + (sorted[first] < value ? 1 : 0);
}

struct PatternView {
  Span<const Index> offsets;
  Span<const Column> columns;

  FERRULE_INLINE Index rows() const { return offsets.size() - 1; }
  FERRULE_INLINE Index begin(Index row) const { return offsets[row]; }
  FERRULE_INLINE Index end(Index row) const { return offsets[row + 1]; }
  FERRULE_INLINE Index length(Index row) const { return end(row) - begin(row); }

  FERRULE_INLINE Index row_of(Index entry) const {
    return lower_bound(offsets, 0, offsets.size(), entry + 1) - 1;
  }

  // The entry at (row, column), or -1.
  FERRULE_INLINE Index find(Index row, Index column) const {
    const Index entry = lower_bound(columns, begin(row), end(row), static_cast<Column>(column));
    return entry < end(row) && columns[entry] == column ? entry : -1;
  }

  template <class T>
  FERRULE_INLINE T value_at(Span<const T> values, Index row, Index column) const {
    const Index entry = find(row, column);
    return entry >= 0 ? values[entry] : T{0};
  }
};

struct BandedLayout;
struct Distribution;
struct GhostSplit;
struct SlicedLayout;
struct StreamedLayout;

// Where a matrix's entries are, in CSR form with ascending columns. It never changes, so matrices
// share it.
struct Pattern {
  Index rows = 0;
  Index cols = 0;
  Array<Index> offsets{1};
  Array<Column> columns;
  // Set for one rank's rows of a larger matrix. `cols` then counts the rank's own.
  std::shared_ptr<const Distribution> distribution{};

  // So a copy in another precision, or with new values, need not find these again.
  Memo<BandedLayout> banded{};
  Memo<SlicedLayout> sliced{};
  Memo<StreamedLayout> streamed{};
  Memo<GhostSplit> ghost_split{};
  Memo<TripletPlan> transposition{};

  Index nnz() const { return columns.size(); }
  auto view() const { return bundle<PatternView>(read(offsets), read(columns)); }
};

// Takes a length for each row and one element more. Returns their sum.
Index lengths_to_offsets(Context& ctx, Array<Index>& lengths);

// Sorts and checks a user's CSR form. If its rows are not already in order, `plan` says how to
// gather the values.
std::shared_ptr<Pattern> pattern_from_csr(Context& ctx, Index rows, Index cols,
                                          IndexArray row_offsets, IndexArray columns,
                                          std::shared_ptr<const TripletPlan>& plan);

std::shared_ptr<TripletPlan> plan_triplets(Context& ctx, Index rows, Index cols,
                                           IndexArray row_indices, IndexArray column_indices);

// The plan whose contributions are the entries of `pattern`, and whose result is its transpose.
std::shared_ptr<const TripletPlan> plan_transpose(Context& ctx, const Pattern& pattern);

}  // namespace ferrule::detail
