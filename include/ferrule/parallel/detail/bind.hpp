#pragma once

// Turns a launch's argument list into a `Call`.

#include <ferrule/backend/work.hpp>
#include <ferrule/parallel/access.hpp>
#include <ferrule/parallel/detail/kernel_rules.hpp>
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
constexpr int rank_of() {
  using F = const Function&;
  return std::is_invocable_v<F, Index, const Parameters&...>                        ? 1
         : std::is_invocable_v<F, Index, Index, const Parameters&...>               ? 2
         : std::is_invocable_v<F, Index, Index, Index, const Parameters&...>        ? 3
         : std::is_invocable_v<F, Index, Index, Index, Index, const Parameters&...> ? 4
                                                                                    : 0;
}

// Calls use(function, arguments…) for the list (arguments…, function).
template <class Use, class... List>
auto split_list(const Use& use, List&&... list) {
  static_assert(sizeof...(List) > 0, "a launch needs a kernel");
  constexpr std::size_t last = sizeof...(List) - 1;
  const Pack<List&&...> all{{std::forward<List>(list)}...};
  return [&]<std::size_t... Positions>(std::index_sequence<Positions...>) {
    return use(slot_at<last>(all), slot_at<Positions>(all)...);
  }(std::make_index_sequence<last>());
}

inline namespace FERRULE_COMPILER_NAMESPACE {

template <class Kernel, class... Arguments>
constexpr void require_valid_launch() {
  static_assert((KernelArgument<Arguments> && ...),
                "pass each array as read(a), write(a) or update(a), and the kernel last; a kernel "
                "captures plain values");
  require_fit_for_device<Kernel, typename Bound<Arguments>::Parameter...>();
}

struct MakeCall {
  Launch& launch;
  const Range& range;

  template <class Function, class... Arguments>
  auto operator()(Function&& function, const Arguments&... arguments) const {
    using Kernel = std::decay_t<Function>;
    require_valid_launch<Kernel, Arguments...>();
    constexpr int rank = rank_of<Kernel, typename Bound<Arguments>::Parameter...>();
    static_assert(rank > 0,
                  "a kernel takes an Index for each dimension and then, in the launch's order, a "
                  "Span<const T> for each read(a) and a Span<T> for each write(a) or update(a)");
    if (range.dimensions() != rank) throw_rank_mismatch(range, rank);
    if constexpr (rank == 1) {
      return Call<Kernel, Bound<Arguments>...>{std::forward<Function>(function),
                                               {{arguments.bind(launch)}...}};
    } else {
      return Call<OverBox<rank, Kernel>, Bound<Arguments>...>{
          {std::forward<Function>(function), range}, {{arguments.bind(launch)}...}};
    }
  }
};

template <class... List>
auto bind_call(Launch& launch, const Range& range, List&&... list) {
  return split_list(MakeCall{launch, range}, std::forward<List>(list)...);
}

}  // namespace FERRULE_COMPILER_NAMESPACE

// What a call returns for an item.
template <class Call>
struct CallTraits;

template <class Function, class... Bound>
struct CallTraits<Call<Function, Bound...>> {
  using Result = std::decay_t<
      std::invoke_result_t<const Function&, Index, const typename Bound::Parameter&...>>;
};

}  // namespace ferrule::detail
