#pragma once

// The factors of a product of matrices, as its kernels see them.

#include "linalg/sparse/distribution.hpp"

namespace ferrule::detail {

template <class T>
struct Factor {
  const Pattern& pattern;
  const Array<T>& values;
  // Only for the left factor: it leaves out the entries that are zero here. Null keeps all.
  const Array<std::uint8_t>* kept = nullptr;
};

struct FactorPatterns {
  PatternView left;
  Span<const std::uint8_t> kept;
  PatternView right;
  Index below;  // the right factor's rows before this rank's own

  FERRULE_INLINE bool keeps(Index entry) const { return kept.empty() || kept[entry] != 0; }
  FERRULE_INLINE Index inner(Index entry) const { return below + left.columns[entry]; }
};

template <class T>
struct FactorValues {
  Span<const T> left;
  Span<const T> right;
};

template <class T>
auto patterns_of(const Factor<T>& left, const Factor<T>& right) {
  const auto& distribution = left.pattern.distribution;
  return bundle<FactorPatterns>(
      left.pattern.view(), left.kept != nullptr ? read(*left.kept) : no_input<std::uint8_t>(),
      right.pattern.view(), by_value(distribution ? distribution->below : 0));
}

template <class T>
auto values_of(const Factor<T>& left, const Factor<T>& right) {
  return bundle<FactorValues<T>>(read(left.values), read(right.values));
}

}  // namespace ferrule::detail
