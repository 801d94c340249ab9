#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/layout.hpp>
#include <ferrule/portable/interval.hpp>

#include "runtime/collectives.hpp"

namespace ferrule::detail {

// Which elements of each rank's array go where. It serves arrays of any type.
struct Route {
  using Position = std::int32_t;

  Communicator communicator;
  Signature signature{};  // tells it from the communicator's other routes
  std::vector<Peer> receivers{};
  std::vector<Peer> senders{};
  Array<Position> sent{};  // for one receiver after another
  Index received = 0;

  // Where this rank needs more than the received elements in their order:
  Array<Position> kept{};         // own elements
  Array<Position> arrangement{};  // for each of the result, one of those, or ~(one received)

  Index size() const { return arrangement.empty() ? received : arrangement.size(); }
};

// Each is collective.

// The result has the elements at these global indices.
std::shared_ptr<const Route> route_to_fetch(const Layout& layout,
                                            const std::vector<Index>& indices);

// The same for a run of them.
std::shared_ptr<const Route> route_to_fetch(const Layout& layout, Interval indices);

// The listed elements of an array of `size` go to those ranks, and the rest stay. The result is in
// order of the rank that an element came from, and then of its position there.
std::shared_ptr<const Route> route_to_send(const Communicator& communicator, Index size,
                                           const ListsByRank<Route::Position>& leaving);

// Takes a run of elements wherever `route` takes one, such as a row's entries. That route must
// neither keep nor arrange any. It needs no messages.
std::shared_ptr<const Route> route_for_runs(const Route& route, std::span<const Interval> sent,
                                            std::span<const Index> received_lengths);

void require_routable(Index size);

}  // namespace ferrule::detail
