#pragma once

#include <ferrule/portable/detail/loads.hpp>
#include <ferrule/portable/number.hpp>
#include <ferrule/portable/span.hpp>

namespace ferrule::detail {

// A product asks its input for x(column). This one is a stored vector; others compute theirs.
template <class T>
struct Elements {
  Span<const T> x;

  FERRULE_INLINE T operator()(Index column) const { return load_shared(x[column]); }
};

template <class T>
FERRULE_INLINE bool is_nan(T value) {
  return !(value == value);  // NOLINT(misc-redundant-expression)
}

template <class T>
FERRULE_FORCE_INLINE bool has_nan(const T* values, Index count) {
  Index found = 0;
  for (Index k = 0; k < count; ++k) found += is_nan(values[k]) ? 1 : 0;
  return found != 0;
}

}  // namespace ferrule::detail
