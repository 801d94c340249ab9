#pragma once

#include <ferrule/portable/slice.hpp>
#include <utility>

namespace ferrule {

/// A span with several dimensions, of which the last is contiguous. On `sim`, each index is
/// checked.
///
/// `Rank` extents are given at run time. If `T` is an array type, its extents follow them, and are
/// fixed at compile time: `View<double[5][5], 1>` is n × 5 × 5, and `View<double[5][5]>` is 5 × 5.
template <class T, int Rank = 0>
class View {
  using Element = std::remove_all_extents_t<T>;
  static constexpr int dimensions = Rank + static_cast<int>(std::rank_v<T>);
  static_assert(dimensions > 0, "a view needs a rank, or fixed extents");

 public:
  View() = default;

  /// Takes the extents that are not fixed. The product of all must be the span's size.
  template <class... Extents>
    requires(sizeof...(Extents) == Rank)
  FERRULE_INLINE View(Span<Element> elements, Extents... extents)
      : elements_(elements), extents_{{static_cast<Index>(extents)...}} {}

  /// A writable view converts to a read-only one.
  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_same_v<U, T>)
  FERRULE_INLINE View(const View<U, Rank>& other)
      : elements_(other.elements_), extents_(other.extents_) {}

  /// The element, with an index for each dimension.
  template <class... Indices>
    requires(sizeof...(Indices) == dimensions)
  FERRULE_INLINE Element& operator()(Indices... indices) const {
    const detail::Shape<dimensions> extents = shape();
    detail::check_indices(elements_.watch_, {{static_cast<Index>(indices)...}}, extents);
    Index position = 0;
    int dimension = 0;
    ((position = position * extents.extent[dimension++] + static_cast<Index>(indices)), ...);
    return elements_[position];
  }

  /// The view with its slowest index set to i. Its other extents stay fixed if they were. With one
  /// dimension, it is the element.
  FERRULE_INLINE decltype(auto) operator[](Index i) const {
    if constexpr (dimensions == 1) {
      return (*this)(i);
    } else {
      detail::check_part(elements_.watch_, i, i + 1, extent(0));
      std::conditional_t<(Rank > 0), View<T, Rank - 1>, View<std::remove_extent_t<T>>> inner;
      Index size = 1;
      FERRULE_UNROLL
      for (int d = 1; d < dimensions; ++d) {
        size *= extent(d);
        if (d < Rank) inner.extents_.extent[d - 1] = extent(d);
      }
      inner.elements_ = elements_.subspan(i * size, size);
      return inner;
    }
  }

  /// A `Slice`, with a choice for each dimension. An index drops the dimension, an `Interval` keeps
  /// those indices, numbered from zero, and `All{}` keeps all: `u.slice(All{}, 3)` is a column.
  template <class... Choices>
    requires(sizeof...(Choices) == dimensions)
  FERRULE_INLINE auto slice(Choices... choices) const {
    return Slice<Element, dimensions>(elements_, shape()).slice(choices...);
  }

  /// The length of one dimension, counted from the slowest.
  FERRULE_INLINE Index extent(int dimension) const { return shape().extent[dimension]; }
  /// All elements in one line.
  FERRULE_INLINE Span<Element> span() const { return elements_; }

 private:
  template <class, int>
  friend class View;

  FERRULE_INLINE detail::Shape<dimensions> shape() const {
    return shape(std::make_index_sequence<Rank>(), std::make_index_sequence<std::rank_v<T>>());
  }

  template <std::size_t... Given, std::size_t... Fixed>
  FERRULE_INLINE detail::Shape<dimensions> shape(std::index_sequence<Given...> /*given*/,
                                                 std::index_sequence<Fixed...> /*fixed*/) const {
    return {{extents_.extent[Given]..., Index{std::extent_v<T, Fixed>}...}};
  }

  Span<Element> elements_;
  detail::Shape<(Rank > 0 ? Rank : 1)> extents_{};
};

}  // namespace ferrule
