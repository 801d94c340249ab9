#include "runtime/collectives.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ferrule::detail {
namespace {

template <class Join>
std::vector<Index> join_elements(Team* team, std::vector<Index> values, const Join& join) {
  if (team == nullptr) return values;
  const std::span<const std::byte> own = std::as_bytes(std::span(values));
  const Bytes all =
      all_reduce(*team, {own.begin(), own.end()}, [&](Bytes& left, const Bytes& right) {
        for (std::size_t at = 0; at < left.size(); at += sizeof(Index)) {
          Index pair[2];
          std::memcpy(&pair[0], &left[at], sizeof(Index));
          std::memcpy(&pair[1], &right[at], sizeof(Index));
          pair[0] = join(pair[0], pair[1]);
          std::memcpy(&left[at], &pair[0], sizeof(Index));
        }
      });
  std::memcpy(values.data(), all.data(), all.size());
  return values;
}

}  // namespace

// Recursive doubling, among a power of two of the ranks. Each of the rest lets its left neighbour
// stand in for it.
Bytes all_reduce(Team& team, Bytes own,
                 const std::function<void(Bytes& left, const Bytes& right)>& join) {
  const std::size_t bytes = own.size();
  const auto buffers = std::make_shared<std::pair<Bytes, Bytes>>(std::move(own), Bytes(bytes));
  auto& [total, received] = *buffers;
  const Round round(team, buffers);

  const int rank = team.seat().rank;
  const auto players = static_cast<int>(std::bit_floor(static_cast<unsigned>(team.seat().ranks)));
  const int pairs = team.seat().ranks - players;
  const bool is_paired = rank < 2 * pairs;
  if (is_paired && rank % 2 == 1) {
    round.send(rank - 1, total.data(), bytes);
    round.receive(rank - 1, received.data(), bytes);
    round.finish();
    return std::move(received);
  }
  if (is_paired) {
    round.receive(rank + 1, received.data(), bytes);
    round.wait();
    join(total, received);
  }
  const int player = is_paired ? rank / 2 : rank - pairs;
  for (int distance = 1; distance < players; distance *= 2) {
    const int other = player ^ distance;
    const int partner = other < pairs ? 2 * other : other + pairs;
    round.receive(partner, received.data(), bytes);
    round.send(partner, total.data(), bytes);
    round.wait();
    if (partner < rank) total.swap(received);
    join(total, received);
  }
  if (is_paired) round.send(rank + 1, total.data(), bytes);
  round.finish();
  return std::move(total);
}

void barrier(Team* team) { sum_over(team, {0}); }

std::vector<Index> sum_over(Team* team, std::vector<Index> values) {
  return join_elements(team, std::move(values), std::plus<>());
}

Index least_over(Team* team, Index value) {
  return join_elements(team, {value}, smaller<Index>)[0];
}

bool is_true_anywhere(Team* team, bool value) { return least_over(team, value ? 0 : 1) == 0; }

std::vector<Peer> find_senders(Team& team, const std::vector<Peer>& receivers) {
  std::vector<Index> counts(team.seat().ranks);
  for (const Peer& receiver : receivers) counts[receiver.rank] = 1;
  const Index senders = sum_over(&team, std::move(counts))[team.seat().rank];

  const auto notes = std::make_shared<std::vector<Peer>>(senders + receivers.size());
  const Round round(team, notes);
  for (Index k = 0; k < senders; ++k) round.receive(Team::any_rank, &(*notes)[k], sizeof(Peer));
  for (std::size_t k = 0; k < receivers.size(); ++k) {
    Peer& note = (*notes)[senders + k] = {team.seat().rank, receivers[k].count};
    round.send(receivers[k].rank, &note, sizeof note);
  }
  round.finish();
  notes->resize(senders);
  std::ranges::sort(*notes, {}, &Peer::rank);
  return std::move(*notes);
}

}  // namespace ferrule::detail
