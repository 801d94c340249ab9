#pragma once

// A product asks its input for x(column). These two read stored vectors; others compute theirs.

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/bundle.hpp>
#include <ferrule/portable.hpp>
#include <ferrule/portable/detail/loads.hpp>

namespace ferrule::detail {

// A CPU follows the many streams of a product too timidly by itself.
template <class T>
FERRULE_FORCE_INLINE void fetch_later_rows(Span<const T> stream, Index position) {
  constexpr Index line = 64 / sizeof(T);
  const Index later = smaller(position + 32 * line, stream.size() - 2 * line);
  if (later < 0) return;
  fetch_ahead(stream.data() + later);
  fetch_ahead(stream.data() + later + line);
}

template <class T>
struct Elements {
  Span<const T> x;

  FERRULE_INLINE T operator()(Index column) const { return load_shared(x[column]); }

  // Null unless all these columns exist and lie side by side.
  FERRULE_FORCE_INLINE const T* run(Index first, Index count) const {
    return first >= 0 && first + count <= x.size() ? x.data() + first : nullptr;
  }

  FERRULE_FORCE_INLINE void fetch_later(Index column) const { fetch_later_rows(x, column); }
};

// A rank's own elements, between the ghosts of lower ranks' and those of higher ranks'.
template <class T>
struct WithGhosts {
  Span<const T> own;
  Span<const T> ghosts;
  Index below;

  // Counted from the first own element, as a pattern's columns are.
  FERRULE_INLINE T operator[](Index column) const {
    if (static_cast<std::uint64_t>(column) < static_cast<std::uint64_t>(own.size()))
      return own[column];
    return ghosts[below + column - (column < 0 ? 0 : own.size())];
  }

  // Counted from the first ghost, as the storage for products does.
  FERRULE_INLINE T operator()(Index column) const { return (*this)[column - below]; }

  FERRULE_FORCE_INLINE const T* run(Index first, Index count) const {
    if (first + count <= below) return Elements<T>{ghosts}.run(first, count);
    if (first < below + own.size()) return Elements<T>{own}.run(first - below, count);
    return Elements<T>{ghosts}.run(first - own.size(), count);
  }

  FERRULE_FORCE_INLINE void fetch_later(Index /*column*/) const {}
};

template <class T>
using GhostedVector = Bundle<WithGhosts<T>, Access<const T>, Access<const T>, ByValue<Index>>;

template <class T>
GhostedVector<T> with_ghosts(const Array<T>& own, const Access<const T>& ghosts, Index below) {
  return bundle<WithGhosts<T>>(read(own), ghosts, by_value(below));
}

template <class T>
FERRULE_INLINE Elements<T> as_input(Span<const T> x) {
  return {x};
}

template <class T>
FERRULE_INLINE WithGhosts<T> as_input(const WithGhosts<T>& x) {
  return x;
}

template <class T>
struct RowEntry {
  T value;
  std::uint32_t column;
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

// For a CPU: calls use(product) for row first + k, with each k below count. It takes copies: if the
// address of one of a kernel's arguments left it, all of them would keep `sim`'s checks.
template <class Rows, class Input, class Use>
FERRULE_FORCE_INLINE void visit_products(const Rows rows, Index first, Index count, Index& k,
                                         const Input x, const Use& use) {
  constexpr Index capacity = 256;
  typename Rows::Value products[capacity];
  for (Index done = 0; done < count; done += capacity) {
    const Index end = smaller(count, done + capacity);
    rows.times_run(first + done, end - done, x, products);
    FERRULE_INDEPENDENT_ITEMS
    for (k = done; k < end; ++k) use(products[k - done]);
  }
}

}  // namespace ferrule::detail
