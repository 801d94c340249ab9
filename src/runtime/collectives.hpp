#pragma once

// Collective calls on the host's data. A null team is one process.

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "runtime/team.hpp"

namespace ferrule::detail {

using Bytes = std::vector<std::byte>;

// Joins each rank's bytes, of one size, with left = left ⊕ right. The order of the ranks is kept,
// but not a grouping.
Bytes all_reduce(Team& team, Bytes own,
                 const std::function<void(Bytes& left, const Bytes& right)>& join);

void barrier(Team* team);

// Element by element.
std::vector<Index> sum_over(Team* team, std::vector<Index> values);

bool is_true_anywhere(Team* team, bool value);

Index least_over(Team* team, Index value);

// Returns make(), or throws on every rank.
template <class Make>
auto make_together(const Communicator& communicator, const Make& make) {
  std::optional<decltype(make())> made;
  communicator.together([&] { made.emplace(make()); });
  return std::move(*made);
}

struct Peer {
  int rank;
  Index count;
};

// Tells each rank who will send it how much. The result is in order of rank.
std::vector<Peer> find_senders(Team& team, const std::vector<Peer>& receivers);

// Lists by rank, none of them empty.
template <class T>
using Mail = std::map<int, std::vector<T>>;

// Returns what was addressed to this rank, by sender.
template <class T>
Mail<T> deliver(Team& team, Mail<T> outgoing) {
  const auto bags = std::make_shared<std::pair<Mail<T>, Mail<T>>>(std::move(outgoing), Mail<T>());
  std::vector<Peer> receivers;
  for (const auto& [rank, list] : bags->first) receivers.push_back({rank, std::ssize(list)});
  const std::vector<Peer> senders = find_senders(team, receivers);
  const Round round(team, bags);
  for (const Peer& sender : senders) {
    std::vector<T>& list = bags->second[sender.rank] = std::vector<T>(sender.count);
    round.receive(sender.rank, list.data(), list.size() * sizeof(T));
  }
  for (const auto& [rank, list] : bags->first)
    round.send(rank, list.data(), list.size() * sizeof(T));
  round.finish();
  return std::move(bags->second);
}

}  // namespace ferrule::detail
