#pragma once

#include <ferrule/parallel/bundle.hpp>
#include <ferrule/portable/view.hpp>

namespace ferrule {

namespace detail {

// T[First][Rest]…
template <class T, Index... Extents>
struct WithExtents {
  using Type = T;
};

template <class T, Index First, Index... Rest>
struct WithExtents<T, First, Rest...> {
  using Type = typename WithExtents<T, Rest...>::Type[First];
};

}  // namespace detail

/// Passes an array as a `View`: `view(read(u), ny, nx)`. The extents' product must be its size.
template <class T, class... Extents>
auto view(const Access<T>& access, Extents... extents) {
  detail::require_size("view", access.size(), detail::volume({static_cast<Index>(extents)...}));
  return bundle<View<T, sizeof...(Extents)>>(access,
                                             detail::by_value(static_cast<Index>(extents))...);
}

/// The same with the fastest extents fixed: for `view<5, 5>(read(u), n)`, a kernel receives a
/// `View<const double[5][5], 1>`.
template <Index First, Index... Rest, class T, class... Extents>
auto view(const Access<T>& access, Extents... extents) {
  detail::require_size("view", access.size(),
                       detail::volume({static_cast<Index>(extents)..., First, Rest...}));
  return bundle<View<typename detail::WithExtents<T, First, Rest...>::Type, sizeof...(Extents)>>(
      access, detail::by_value(static_cast<Index>(extents))...);
}

}  // namespace ferrule
