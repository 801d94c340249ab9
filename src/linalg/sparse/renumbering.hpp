#pragma once

// A mesh whose nodes are numbered at random has a product that fetches a line of x for each entry.
// With neighbours numbered together, rows share their lines. Each row keeps the order of its
// entries, so the product has the same bits.

#include <ferrule/parallel/sort.hpp>
#include <optional>

#include "linalg/sparse/pattern.hpp"

namespace ferrule::detail {

struct Renumbering {
  Array<SortPosition> order;  // each unknown's number in the matrix
  Pattern pattern;            // whose columns do not ascend
};

// For a square pattern. There is none if its rows share their lines already, or would not then.
std::optional<Renumbering> renumber_for_locality(Context& ctx, const Pattern& pattern);

template <class T>
void renumber_values(Context& ctx, const Renumbering& renumbering, const Pattern& pattern,
                     const Array<T>& values, Array<T>& renumbered);

template <class T>
void renumber_elements(Context& ctx, const Renumbering& renumbering, const Array<T>& x,
                       const Access<T>& renumbered);

}  // namespace ferrule::detail
