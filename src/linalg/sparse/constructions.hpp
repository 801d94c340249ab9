#pragma once

// Simple patterns and matrices, of which preconditioners build their own. Each function is
// collective.

#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {

// For this rank alone.
Array<Index> consecutive_indices(Context& ctx, Interval interval);

// Each row has an entry in the global column given for it, or none where that is negative.
std::shared_ptr<const Pattern> one_in_each_row(Context& ctx, const Layout& rows, const Layout& cols,
                                               const Array<Index>& columns);

// The two layouts have one size, and may be split differently.
std::shared_ptr<const Pattern> identity_pattern(Context& ctx, const Layout& rows,
                                                const Layout& cols);

// Each entry becomes a full block of that shape.
std::shared_ptr<const Pattern> expand_to_blocks(Context& ctx,
                                                const std::shared_ptr<const Pattern>& pattern,
                                                int height, int width);

// The same for this rank alone, with no distribution.
std::shared_ptr<Pattern> expand_entries(Context& ctx, const Pattern& pattern, int height,
                                        int width);

// Each index becomes that many, on its own rank.
Layout expand_layout(const Layout& layout, int factor);

template <class T>
SparseMatrix<T> matrix_of_ones(Context& ctx, const std::shared_ptr<const Pattern>& pattern);

// A − B
template <class T>
SparseMatrix<T> difference(Context& ctx, const SparseMap<T>& a, const SparseMap<T>& b);

}  // namespace ferrule::detail
