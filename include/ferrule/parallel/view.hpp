#pragma once

#include <ferrule/parallel/bundle.hpp>
#include <ferrule/portable/view.hpp>

namespace ferrule {

/// Passes an array as a `View`: `view(read(u), ny, nx)`. The extents' product must be its size.
template <class T, class... Extents>
auto view(const Access<T>& access, Extents... extents) {
  detail::require_size("view", access.size(), detail::volume({static_cast<Index>(extents)...}));
  return bundle<View<T, sizeof...(Extents)>>(access,
                                             detail::by_value(static_cast<Index>(extents))...);
}

}  // namespace ferrule
