#include "parallel/route.hpp"

#include <numeric>

#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

using Position = Route::Position;

void set_sent(Route& route, const ListsByRank<Position>& lists) {
  std::vector<Position> sent;
  for (const auto& [rank, list] : lists) {
    route.receivers.push_back({rank, std::ssize(list)});
    sent.insert(sent.end(), list.begin(), list.end());
  }
  route.sent = Array<Position>(std::move(sent));
}

}  // namespace

void require_routable(Index size) {
  if (size <= INT32_MAX) return;
  throw UsageError(
      format_text("a rank cannot exchange among {} elements; the limit is {}", size, INT32_MAX));
}

std::shared_ptr<const Route> route_to_fetch(const Layout& layout,
                                            const std::vector<Index>& indices) {
  require_routable(layout.local_size());
  require_routable(std::ssize(indices));
  auto route = std::make_shared<Route>(Route{layout.communicator()});
  const int own_rank = layout.communicator().rank();

  ListsByRank<Index> requests;
  for (const Index index : indices) {
    if (const int owner = layout.owner(index); owner != own_rank) requests[owner].push_back(index);
  }
  std::map<int, Position> next_from;
  for (const auto& [rank, list] : requests) {
    route->senders.push_back({rank, std::ssize(list)});
    next_from[rank] = static_cast<Position>(route->received);
    route->received += std::ssize(list);
  }

  std::vector<Position> kept;
  std::vector<Position> arrangement;
  bool arrives_in_order = true;
  for (const Index index : indices) {
    const int owner = layout.owner(index);
    const Position source =
        owner == own_rank ? static_cast<Position>(kept.size()) : ~next_from[owner]++;
    if (owner == own_rank) kept.push_back(static_cast<Position>(index - layout.first()));
    arrives_in_order &= ~source == std::ssize(arrangement);
    arrangement.push_back(source);
  }
  if (!arrives_in_order) {
    route->kept = Array<Position>(std::move(kept));
    route->arrangement = Array<Position>(std::move(arrangement));
  }
  if (!is_distributed(layout)) return route;

  ListsByRank<Position> wanted;
  for (const auto& [rank, list] : all_to_all(*group_of(layout), std::move(requests))) {
    std::vector<Position>& positions = wanted[rank];
    for (const Index index : list)
      positions.push_back(static_cast<Position>(index - layout.first()));
  }
  set_sent(*route, wanted);
  route->signature = group_of(layout)->history();
  return route;
}

std::shared_ptr<const Route> route_to_fetch(const Layout& layout, Interval indices) {
  require_routable(indices.size());
  std::vector<Index> listed(indices.size());
  std::iota(listed.begin(), listed.end(), indices.begin);
  return route_to_fetch(layout, listed);
}

std::shared_ptr<const Route> route_for_runs(const Route& route, std::span<const Interval> sent,
                                            std::span<const Index> received_lengths) {
  auto runs = std::make_shared<Route>(Route{route.communicator, route.signature.with("runs")});
  ListsByRank<Position> leaving;
  for (const Peer& receiver : route.receivers) {
    for (const Interval& run : sent.first(receiver.count)) {
      require_routable(run.end);
      for (Index k = run.begin; k < run.end; ++k)
        leaving[receiver.rank].push_back(static_cast<Position>(k));
    }
    sent = sent.subspan(receiver.count);
  }
  set_sent(*runs, leaving);
  for (const Peer& sender : route.senders) {
    const auto lengths = received_lengths.first(sender.count);
    const Index count = std::reduce(lengths.begin(), lengths.end());
    if (count > 0) runs->senders.push_back({sender.rank, count});
    runs->received += count;
    received_lengths = received_lengths.subspan(sender.count);
  }
  return runs;
}

std::shared_ptr<const Route> route_to_send(const Communicator& communicator, Index size,
                                           const ListsByRank<Position>& leaving) {
  auto route = std::make_shared<Route>(Route{communicator});
  set_sent(*route, leaving);
  if (ProcessGroup* group = group_of(communicator)) {
    route->senders = find_senders(*group, route->receivers);
    route->signature = group->history();
  }
  Index from_lower_ranks = 0;
  for (const Peer& sender : route->senders) {
    route->received += sender.count;
    if (sender.rank < communicator.rank()) from_lower_ranks = route->received;
  }
  require_routable(size + route->received);

  std::vector<bool> leaves(size);
  for (const Position position : read(route->sent).on_host()) leaves[position] = true;
  std::vector<Position> kept;
  for (Position position = 0; position < size; ++position) {
    if (!leaves[position]) kept.push_back(position);
  }
  std::vector<Position> arrangement;
  arrangement.reserve(kept.size() + route->received);
  for (Position k = 0; k < from_lower_ranks; ++k) arrangement.push_back(~k);
  for (Position k = 0; k < std::ssize(kept); ++k) arrangement.push_back(k);
  for (auto k = static_cast<Position>(from_lower_ranks); k < route->received; ++k)
    arrangement.push_back(~k);
  route->kept = Array<Position>(std::move(kept));
  route->arrangement = Array<Position>(std::move(arrangement));
  return route;
}

}  // namespace ferrule::detail
