#pragma once

#include "linalg/sparse/distribution.hpp"

namespace ferrule::detail {

// The values of a distributed matrix at global places on any rank, with zero where none is stored.
// It is collective, and meant for the few places that set-up needs.
template <class T>
std::vector<T> fetch_entries(Context& ctx, const Pattern& pattern, const Array<T>& values,
                             const std::vector<RowAndColumn>& places);

}  // namespace ferrule::detail
