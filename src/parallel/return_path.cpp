#include "parallel/return_path.hpp"

#include <algorithm>
#include <numeric>

namespace ferrule::detail {

void ReturnPath::make_route(Context& ctx, const Layout& layout) {
  using Position = Route::Position;
  const SetUpScope set_up(ctx);
  ListsByRank<Position> leaving;
  for (Position k = 0; k < std::ssize(indices_); ++k) {
    const int owner = layout.owner(indices_[k]);
    if (owner != layout.communicator().rank()) leaving[owner].push_back(k);
  }
  const auto route = route_to_send(layout.communicator(), std::ssize(indices_), leaving);

  TypedExchange<Index> exchange(route);
  const auto arrived = exchange.run(ctx, Array<Index>(indices_)).on_host();
  std::vector<Position> order(arrived.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Position k) { return std::pair(arrived[k], k); });
  std::vector<Position> targets;
  std::vector<Position> starts;
  for (Position k = 0; k < std::ssize(order); ++k) {
    if (k > 0 && arrived[order[k]] == arrived[order[k - 1]]) continue;
    targets.push_back(static_cast<Position>(arrived[order[k]] - layout.first()));
    starts.push_back(k);
  }
  starts.push_back(static_cast<Position>(order.size()));
  targets_ = Array<Position>(std::move(targets));
  starts_ = Array<Position>(std::move(starts));
  order_ = Array<Position>(std::move(order));
  // All ranks have the route, or none, so that they agree on what the next call does.
  barrier(group_of(layout));
  route_ = route;
}

Returned ReturnPath::send(Context& ctx, const Layout& layout, Storage* copies,
                          std::size_t element_size, std::size_t alignment, std::uint64_t format) {
  if (!route_) make_route(ctx, layout);
  Exchange& exchange =
      exchanges_.try_emplace({element_size, alignment}, route_, element_size, alignment)
          .first->second;
  exchange.start(ctx, copies, format);
  exchange.finish(ctx);
  return {exchange.result(), exchange.size(), targets_, starts_, order_};
}

}  // namespace ferrule::detail
