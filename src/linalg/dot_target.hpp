#pragma once

// The terms of a dot product, and its end in a `DotTarget`. One compiled kernel serves every kind
// of target.

#include "linalg/destination.hpp"
#include "linalg/linear_map.hpp"

namespace ferrule::detail {

template <class T>
struct DotTerm {
  static constexpr int items_per_thread = sizeof(T) <= 8 ? 8 : 4;
  FERRULE_INLINE T operator()(Index i, Span<const T> x, Span<const T> y) const {
    return conj(y[i]) * x[i];
  }
};

template <class T>
struct DeliverDot {
  using IgnoresItemOutput = void;
  bool take_root;

  FERRULE_INLINE void operator()(T dot, Span<T> value, Span<Real<T>> real_part) const {
    if (!value.empty()) value[0] = dot;
    if (real_part.empty()) return;
    if (take_root && real(dot) < 0) FERRULE_THROW("anorm: the operator is not positive");
    real_part[0] = take_root ? square_root(real(dot)) : real(dot);
  }
};

inline namespace FERRULE_COMPILER_NAMESPACE {

template <class T, class... List>
T sum_to_target(Context& ctx, const Range& range, const DotTarget<T>& target, List&&... list) {
  const auto deliver = finish(
      DeliverDot<T>{target.take_root},
      target.value != nullptr ? write(array_of(*target.value)) : no_output<T>(),
      target.real_part != nullptr ? write(array_of(*target.real_part)) : no_output<Real<T>>());
  T dot = start_reduce(ctx, range, target.is_host(), SumOfTerms{}, deliver,
                       std::forward<List>(list)...);
  if (target.is_host() && info_of(range).is_last_part) collect_result(ctx, &dot, sizeof dot);
  return dot;
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule::detail
