#pragma once

#include <ferrule/portable/detail/marked_call.hpp>
#include <ferrule/portable/index.hpp>
#include <type_traits>

namespace ferrule {

/// How to reduce: `combine(left, right)` joins two values, and `identity` is the result for no
/// items. The operator need not commute. It is always applied in the one order: the first h items,
/// then the rest, where h is the largest power of two below their number.
template <class Value, class Combine>
struct Reduction {
  /// The result for no items, and the operator, which is a functor like a kernel.
  Value identity;
  Combine combine;
};

template <class Value, class Combine>
Reduction(Value, Combine) -> Reduction<Value, Combine>;

/// The operator of a sum. A value type's `+` must commute.
struct Plus {
  /// Any operator may say so, which saves a GPU some work.
  static constexpr bool commutes = true;

  template <class T>
  FERRULE_INLINE T operator()(const T& left, const T& right) const {
    return detail::plus_must_be_marked_for_device(left, right);
  }
};

namespace detail {
template <class Term>
using SumOf = std::conditional_t<std::is_same_v<Term, bool>, Index, Term>;
}

}  // namespace ferrule
