#pragma once

#include <ferrule/portable/span.hpp>

namespace ferrule::detail {

template <class T, class Position>
struct Gather {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index i, Span<const Position> positions, Span<const T> from,
                                 Span<T> to) const {
    to[i] = from[positions[i]];
  }
};

}  // namespace ferrule::detail
