#pragma once

#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/number.hpp>
#include <limits>

namespace ferrule {

/// The smallest or largest term, and the lowest index that has it, which on a layout is global.
/// With no terms the index is -1.
template <class T>
struct Located {
  /// The term, and its item.
  T value;
  Index index;
};

namespace detail {

// NaN wins over every number, and among equals the left one stays.
template <bool Largest>
struct KeepExtreme {
  template <class T>
  FERRULE_INLINE static bool right_wins(T left, T right) {
    // NOLINTNEXTLINE(misc-redundant-expression): the test for NaN
    return !(Largest ? right <= left : right >= left) && left == left;
  }

  template <class T>
  FERRULE_INLINE T operator()(const T& left, const T& right) const {
    return right_wins(left, right) ? right : left;
  }

  template <class T>
  FERRULE_INLINE Located<T> operator()(const Located<T>& left, const Located<T>& right) const {
    return right_wins(left.value, right.value) ? right : left;
  }

  template <class T>
  static constexpr T identity() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) {
      return Largest ? -Limits::infinity() : Limits::infinity();
    } else {
      return Largest ? Limits::lowest() : Limits::max();
    }
  }
};

template <bool Largest>
struct ExtremeTerm {
  template <class Term>
  static auto reduction() {
    return Reduction{KeepExtreme<Largest>::template identity<Term>(), KeepExtreme<Largest>{}};
  }
};

template <bool Largest>
struct LocatedExtremeTerm {
  template <class Term>
  static auto reduction() {
    return Reduction{Located<Term>{KeepExtreme<Largest>::template identity<Term>(), -1},
                     KeepExtreme<Largest>{}};
  }
};

template <class T>
struct TermAsValue<Located<T>, T> {
  FERRULE_INLINE static Located<T> convert(const T& term, Index i) { return {term, i}; }

  static void make_global(void* value, Index origin) {
    Located<T> located;
    std::memcpy(&located, value, sizeof located);
    located.index += origin;
    std::memcpy(value, &located, sizeof located);
  }
};

}  // namespace detail

inline namespace FERRULE_COMPILER_NAMESPACE {

/// The smallest term; the arguments are those of `sum`. Any NaN gives NaN, and no terms give +∞ or
/// the type's largest value.
template <class... List>
auto min(Context& ctx, const Range& range, List&&... list) {
  return detail::reduce_list(ctx, range, detail::ExtremeTerm<false>{}, std::forward<List>(list)...);
}

/// The largest term. Any NaN gives NaN, and no terms give −∞ or the type's lowest value.
template <class... List>
auto max(Context& ctx, const Range& range, List&&... list) {
  return detail::reduce_list(ctx, range, detail::ExtremeTerm<true>{}, std::forward<List>(list)...);
}

/// `min` with its position, as a `Located`.
template <class... List>
auto argmin(Context& ctx, const Range& range, List&&... list) {
  return detail::reduce_list(ctx, range, detail::LocatedExtremeTerm<false>{},
                             std::forward<List>(list)...);
}

/// `max` with its position, as a `Located`.
template <class... List>
auto argmax(Context& ctx, const Range& range, List&&... list) {
  return detail::reduce_list(ctx, range, detail::LocatedExtremeTerm<true>{},
                             std::forward<List>(list)...);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
