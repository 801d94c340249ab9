#pragma once

#include <ferrule/portable/span.hpp>

namespace ferrule {

/// A span with several dimensions, of which the last is contiguous. On `sim`, each index is
/// checked.
template <class T, int Rank>
class View {
 public:
  View() = default;

  /// The extents' product must be the span's size.
  template <class... Extents>
    requires(sizeof...(Extents) == Rank)
  FERRULE_INLINE View(Span<T> elements, Extents... extents)
      : elements_(elements), extents_{static_cast<Index>(extents)...} {}

  /// The element, with an index for each dimension.
  template <class... Indices>
    requires(sizeof...(Indices) == Rank)
  FERRULE_INLINE T& operator()(Indices... indices) const {
    Index position = 0;
    int dimension = 0;
    ((position = position * extents_[dimension] + checked(indices, extents_[dimension]),
      ++dimension),
     ...);
    return elements_[position];
  }

  /// The length of one dimension, counted from the slowest.
  FERRULE_INLINE Index extent(int dimension) const { return extents_[dimension]; }
  /// All elements in one line.
  FERRULE_INLINE Span<T> span() const { return elements_; }

 private:
  FERRULE_INLINE Index checked(Index i, [[maybe_unused]] Index extent) const {
#if !FERRULE_DEVICE_PASS
    if (elements_.checked_ && (i < 0 || i >= extent)) detail::fail_out_of_bounds(i, extent);
#endif
    return i;
  }

  Span<T> elements_;
  Index extents_[Rank]{};
};

}  // namespace ferrule
