#pragma once

#include <ferrule/portable/interval.hpp>
#include <ferrule/portable/span.hpp>

namespace ferrule {

/// In a slice, `All{}` keeps a whole dimension.
struct All {};

namespace detail {

template <int Rank>
struct Shape {
  Index extent[Rank];
};

template <int Rank>
FERRULE_INLINE void check_indices([[maybe_unused]] const Watch* watch,
                                  [[maybe_unused]] Shape<Rank> indices,
                                  [[maybe_unused]] Shape<Rank> extents) {
#if !FERRULE_DEVICE_PASS
  if (watch == nullptr) return;
  for (int d = 0; d < Rank; ++d) {
    if (is_outside(indices.extent[d], extents.extent[d]))
      fail_outside_view(indices.extent, extents.extent, Rank);
  }
#endif
}

template <class Choice>
concept KeepsDimension = std::is_same_v<Choice, Interval> || std::is_same_v<Choice, All>;

}  // namespace detail

/// Part of a `View`, with any distance between neighbours. It keeps `sim`'s checks.
template <class T, int Rank>
class Slice {
  static_assert(Rank > 0, "a slice keeps at least one dimension; use () for an element");

 public:
  Slice() = default;

  /// A writable slice converts to a read-only one.
  template <class U>
    requires std::is_same_v<const U, T>
  FERRULE_INLINE Slice(const Slice<U, Rank>& other)
      : elements_(other.elements_),
        first_(other.first_),
        extents_(other.extents_),
        strides_(other.strides_) {}

  /// The element, with an index for each dimension.
  template <class... Indices>
    requires(sizeof...(Indices) == Rank)
  FERRULE_INLINE T& operator()(Indices... indices) const {
    detail::check_indices(elements_.watch_, {{static_cast<Index>(indices)...}}, extents_);
    Index position = first_;
    int dimension = 0;
    ((position += static_cast<Index>(indices) * strides_.extent[dimension++]), ...);
    return elements_[position];
  }

  /// Element i of a slice with one dimension.
  FERRULE_INLINE T& operator[](Index i) const
    requires(Rank == 1)
  {
    return (*this)(i);
  }

  /// The length of one dimension, counted from the slowest.
  FERRULE_INLINE Index extent(int dimension) const { return extents_.extent[dimension]; }

  /// See `View::slice`.
  template <class... Choices>
    requires(sizeof...(Choices) == Rank)
  FERRULE_INLINE auto slice(Choices... choices) const {
    Slice<T, (int{detail::KeepsDimension<Choices>} + ...)> part;
    part.elements_ = elements_;
    part.first_ = first_;
    int from = 0;
    int to = 0;
    (choose(choices, from++, part, to), ...);
    return part;
  }

 private:
  template <class, int>
  friend class Slice;
  template <class, int>
  friend class View;

  FERRULE_INLINE Slice(Span<T> elements, detail::Shape<Rank> extents)
      : elements_(elements), extents_(extents) {
    Index stride = 1;
    FERRULE_UNROLL
    for (int d = Rank - 1; d >= 0; --d) {
      strides_.extent[d] = stride;
      stride *= extents.extent[d];
    }
  }

  template <class Choice, class Part>
  FERRULE_INLINE void choose([[maybe_unused]] Choice choice, int from, Part& part,
                             [[maybe_unused]] int& to) const {
    Interval kept = extent(from);
    if constexpr (std::is_same_v<Choice, Interval>) {
      kept = choice;
    } else if constexpr (!std::is_same_v<Choice, All>) {
      kept = {static_cast<Index>(choice), static_cast<Index>(choice) + 1};
    }
    detail::check_part(elements_.watch_, kept.begin, kept.end, extent(from));
    part.first_ += kept.begin * strides_.extent[from];
    if constexpr (detail::KeepsDimension<Choice>) {
      part.extents_.extent[to] = kept.end - kept.begin;
      part.strides_.extent[to++] = strides_.extent[from];
    }
  }

  Span<T> elements_;
  Index first_ = 0;
  detail::Shape<Rank> extents_{};
  detail::Shape<Rank> strides_{};
};

}  // namespace ferrule
