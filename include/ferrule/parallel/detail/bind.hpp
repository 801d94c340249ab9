#pragma once

// Turns a launch's argument list into a `Call`.

#include <ferrule/backend/work.hpp>
#include <ferrule/parallel/access.hpp>
#include <ferrule/parallel/detail/over_box.hpp>

namespace ferrule::detail {

template <class Argument>
struct BoundOf {
  using Type = decltype(std::declval<const Argument&>().bind(std::declval<Launch&>()));
};

template <class Argument>
using Bound = typename BoundOf<Argument>::Type;

template <std::size_t... Positions, class... Arguments>
auto bind_each(
    [[maybe_unused]] Launch& launch,
    [[maybe_unused]] const PackOf<std::index_sequence<Positions...>, Arguments...>& arguments) {
  return Pack<Bound<Arguments>...>{
      {static_cast<const Slot<Positions, Arguments>&>(arguments).value.bind(launch)}...};
}

template <std::size_t Position, class T>
T&& slot_at(const Slot<Position, T&&>& slot) {
  return static_cast<T&&>(slot.value);
}

template <std::size_t Position, class T>
T& slot_at(const Slot<Position, T&>& slot) {
  return slot.value;
}

// How many indices a kernel takes before its arrays, or zero if it cannot be called.
template <class Function, class... Parameters>
inline constexpr int rank_of =
    std::is_invocable_v<const Function&, Index, const Parameters&...>                 ? 1
    : std::is_invocable_v<const Function&, Index, Index, const Parameters&...>        ? 2
    : std::is_invocable_v<const Function&, Index, Index, Index, const Parameters&...> ? 3
                                                                                      : 0;

template <class Function, class... Arguments>
auto make_call([[maybe_unused]] Launch& launch, const Range& range, Function&& function,
               const Arguments&... arguments) {
  static_assert((KernelArgument<Arguments> && ...),
                "pass each array as read(a), write(a) or update(a), and the kernel last; a kernel "
                "captures plain values");
  using Kernel = std::decay_t<Function>;
  constexpr int rank = rank_of<Kernel, typename Bound<Arguments>::Parameter...>;
  static_assert(rank > 0,
                "a kernel takes an Index for each dimension and then, in the launch's order, a "
                "Span<const T> for each read(a) and a Span<T> for each write(a) or update(a)");
  if (range.dimensions() != rank) throw_rank_mismatch(range, rank);
  if constexpr (rank == 1) {
    return Call<Kernel, Bound<Arguments>...>{std::forward<Function>(function),
                                             {{arguments.bind(launch)}...}};
  } else {
    return Call<OverBox<rank, Kernel>, Bound<Arguments>...>{
        {std::forward<Function>(function), BoxCursor(range)}, {{arguments.bind(launch)}...}};
  }
}

// The list is (arguments..., function).
template <class... List>
auto bind_call(Launch& launch, const Range& range, List&&... list) {
  static_assert(sizeof...(List) > 0, "a launch needs a kernel");
  constexpr std::size_t last = sizeof...(List) - 1;
  const Pack<List&&...> all{{std::forward<List>(list)}...};
  return [&]<std::size_t... Positions>(std::index_sequence<Positions...>) {
    return make_call(launch, range, slot_at<last>(all), slot_at<Positions>(all)...);
  }(std::make_index_sequence<last>());
}

// What a call returns for an item.
template <class Call>
struct CallTraits;

template <class Function, class... Bound>
struct CallTraits<Call<Function, Bound...>> {
  using Result = std::decay_t<
      std::invoke_result_t<const Function&, Index, const typename Bound::Parameter&...>>;
};

}  // namespace ferrule::detail
