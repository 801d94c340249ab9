#pragma once

// Collective calls on the host's data. A null group is one process.

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "runtime/process_group.hpp"

namespace ferrule::detail {

using Bytes = std::vector<std::byte>;

// Joins each rank's bytes, of one size, with left = left ⊕ right. The order of the ranks is kept,
// but not a grouping.
Bytes all_reduce(ProcessGroup& group, Signature signature, Bytes own,
                 const std::function<void(Bytes& left, const Bytes& right)>& join);

// The same for each element of a list, with left = join(left, right).
template <class T, class Join>
void join_elements(ProcessGroup& group, Signature signature, std::span<T> values,
                   const Join& join) {
  const std::span<const std::byte> own = std::as_bytes(values);
  const Bytes all =
      all_reduce(group, signature, {own.begin(), own.end()}, [&](Bytes& left, const Bytes& right) {
        for (std::size_t at = 0; at < left.size(); at += sizeof(T)) {
          T pair[2];
          std::memcpy(&pair[0], &left[at], sizeof(T));
          std::memcpy(&pair[1], &right[at], sizeof(T));
          pair[0] = join(pair[0], pair[1]);
          std::memcpy(&left[at], &pair[0], sizeof(T));
        }
      });
  std::ranges::copy(all, std::as_writable_bytes(values).begin());
}

void barrier(ProcessGroup* group);

// Element by element.
std::vector<Index> sum_over(ProcessGroup* group, std::vector<Index> values);

bool is_true_anywhere(ProcessGroup* group, bool value);

Index least_over(ProcessGroup* group, Index value);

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
std::vector<Peer> find_senders(ProcessGroup& group, const std::vector<Peer>& receivers);

// Lists by rank, none of them empty.
template <class T>
using ListsByRank = std::map<int, std::vector<T>>;

// Returns what was addressed to this rank, by sender.
template <class T>
ListsByRank<T> all_to_all(ProcessGroup& group, ListsByRank<T> outgoing) {
  const auto lists = std::make_shared<std::pair<ListsByRank<T>, ListsByRank<T>>>(
      std::move(outgoing), ListsByRank<T>());
  std::vector<Peer> receivers;
  for (const auto& [rank, list] : lists->first) receivers.push_back({rank, std::ssize(list)});
  const std::vector<Peer> senders = find_senders(group, receivers);
  const Round round(group, lists, Signature().with(sizeof(T)));
  for (const Peer& sender : senders) {
    std::vector<T>& list = lists->second[sender.rank] = std::vector<T>(sender.count);
    round.receive(sender.rank, list.data(), list.size() * sizeof(T));
  }
  for (const auto& [rank, list] : lists->first)
    round.send(rank, list.data(), list.size() * sizeof(T));
  round.finish();
  return std::move(lists->second);
}

}  // namespace ferrule::detail
