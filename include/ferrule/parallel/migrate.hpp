#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/runtime/communicator.hpp>
#include <functional>

namespace ferrule {

namespace detail {

struct Migrant {
  Storage* storage;
  Index size;
  std::size_t element_size;
  std::size_t alignment;
  // Makes the array that will take its place, and returns that one's storage.
  std::function<Storage*(Index size)> make_next;
  std::function<void()> replace;
};

template <class T>
Migrant migrant(Array<T>& array) {
  const auto next = std::make_shared<Array<T>>();
  return {storage_of(array),
          array.size(),
          sizeof(T),
          alignof(T),
          [next](Index size) { return storage_of(*next = Array<T>(size)); },
          [next, &array] { array = std::move(*next); }};
}

Index migrate(Context& ctx, const Communicator& communicator, const Array<int>& destinations,
              const std::vector<Migrant>& arrays);

}  // namespace detail

/// Moves element i of each array to rank destinations[i], or drops it if that is −1. Each array is
/// replaced by the elements that stay, followed by those that arrive, in order of their old rank
/// and then of position. Only those that move leave the device. It returns the new size, which is
/// below 2³¹. If it throws, this rank's arrays are unchanged. Collective.
template <class... Ts>
Index migrate(Context& ctx, const Communicator& communicator, const Array<int>& destinations,
              Array<Ts>&... arrays) {
  static_assert(sizeof...(Ts) > 0, "migrate needs an array to move");
  return detail::migrate(ctx, communicator, destinations, {detail::migrant(arrays)...});
}

}  // namespace ferrule
