#pragma once

// A user's indices, of either width, as a kernel's argument.

#include <ferrule/linalg/sparse_matrix.hpp>
#include <ferrule/parallel/bundle.hpp>

#include "linalg/destination.hpp"

namespace ferrule::detail {

struct Indices {
  Span<const std::int32_t> narrow;
  Span<const std::int64_t> wide;

  FERRULE_INLINE Index operator[](Index k) const { return wide.empty() ? narrow[k] : wide[k]; }

  static auto argument(IndexArray indices) {
    return bundle<Indices>(
        indices.narrow_ != nullptr ? read(*indices.narrow_) : no_input<std::int32_t>(),
        indices.wide_ != nullptr ? read(*indices.wide_) : no_input<std::int64_t>());
  }
};

}  // namespace ferrule::detail
