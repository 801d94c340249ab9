#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/for_each_team.hpp>

namespace ferrule {

namespace detail {

template <class Offset, class Value, class Combine, class Kernel>
struct ReduceSegment {
  using WrapsKernel = void;
  Kernel kernel;
  Reduction<Value, Combine> reduction;
  Interval items;

  template <class... Parameters>
  FERRULE_INLINE void operator()(Team team, Span<const Offset> offsets, Span<Value> out,
                                 Parameters&&... parameters) const {
    const auto begin = static_cast<Index>(offsets[team.index()]);
    const auto end = static_cast<Index>(offsets[team.index() + 1]);
    if (begin < items.begin || end < begin || end > items.end)
      FERRULE_THROW("a segment's offsets fall, or lie outside the range");
    const Value value = team.reduce(end - begin, reduction, [&](Index k) {
      return term_as<Value>(must_be_marked_for_device(kernel, begin + k, parameters...), begin + k);
    });
    team.once([&] { out[team.index()] = value; });
  }
};

Teams teams_for_segments(const Range& range, Index offsets, Index segments);

}  // namespace detail

inline namespace FERRULE_COMPILER_NAMESPACE {

/// `reduce_segments(ctx, n, offsets, reduction, out, arrays…, kernel)` sets out[s] to the reduction
/// of `kernel(i, spans…)` over the i from offsets[s] up to offsets[s + 1], which lie in the range.
/// Each has the bits of its own `reduce`, and fewer than 2³¹ items. A failure's index is s.
template <std::integral Offset, class Value, class Combine, class... List>
void reduce_segments(Context& ctx, const Range& range, const Array<Offset>& offsets,
                     const Reduction<Value, Combine>& reduction, Array<Value>& out,
                     List&&... list) {
  const Teams teams = detail::teams_for_segments(range, offsets.size(), out.size());
  const Index first = detail::info_of(range).first;
  const auto launch = [&]<class Kernel, class... Arguments>(const Kernel& kernel,
                                                            const Arguments&... arguments) {
    detail::require_valid_launch<Kernel, Arguments...>();
    static_assert(!std::is_integral_v<Value> ||
                      !std::is_floating_point_v<std::invoke_result_t<
                          const Kernel&, Index, typename detail::Bound<Arguments>::Parameter...>>,
                  "the result is an integer but the terms are not");
    for_each_team(ctx, teams, read(offsets), write(out), arguments...,
                  detail::ReduceSegment<Offset, Value, Combine, Kernel>{
                      kernel, reduction, {first, first + range.size()}});
  };
  detail::split_list(launch, std::forward<List>(list)...);
}

/// `reduce_segments` with `+`.
template <std::integral Offset, class Value, class... List>
void sum_segments(Context& ctx, const Range& range, const Array<Offset>& offsets, Array<Value>& out,
                  List&&... list) {
  reduce_segments(ctx, range, offsets, Reduction{Value{}, Plus{}}, out,
                  std::forward<List>(list)...);
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule
