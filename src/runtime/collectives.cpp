#include "runtime/collectives.hpp"

#include <algorithm>
#include <bit>

namespace ferrule::detail {
namespace {

template <class Join>
std::vector<Index> join_indices(ProcessGroup* group, std::string_view name,
                                std::vector<Index> values, const Join& join) {
  if (group != nullptr) join_elements(*group, Signature().with(name), std::span(values), join);
  return values;
}

}  // namespace

// Recursive doubling, among a power of two of the ranks. Each of the rest lets its left neighbour
// stand in for it.
Bytes all_reduce(ProcessGroup& group, Signature signature, Bytes own,
                 const std::function<void(Bytes& left, const Bytes& right)>& join) {
  const std::size_t bytes = own.size();
  const auto buffers = std::make_shared<std::pair<Bytes, Bytes>>(std::move(own), Bytes(bytes));
  auto& [total, received] = *buffers;
  const Round round(group, buffers, signature.with(bytes));

  const int rank = group.placement().rank;
  const auto participants =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(group.placement().ranks)));
  const int pairs = group.placement().ranks - participants;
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
  const int participant = is_paired ? rank / 2 : rank - pairs;
  for (int distance = 1; distance < participants; distance *= 2) {
    const int other = participant ^ distance;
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

void barrier(ProcessGroup* group) { join_indices(group, "barrier", {0}, std::plus<>()); }

std::vector<Index> sum_over(ProcessGroup* group, std::vector<Index> values) {
  return join_indices(group, "sum", std::move(values), std::plus<>());
}

Index least_over(ProcessGroup* group, Index value) {
  return join_indices(group, "least", {value}, smaller<Index>)[0];
}

bool is_true_anywhere(ProcessGroup* group, bool value) {
  return least_over(group, value ? 0 : 1) == 0;
}

std::vector<Peer> find_senders(ProcessGroup& group, const std::vector<Peer>& receivers) {
  std::vector<Index> counts(group.placement().ranks);
  for (const Peer& receiver : receivers) counts[receiver.rank] = 1;
  const Index senders = sum_over(&group, std::move(counts))[group.placement().rank];

  const auto notes = std::make_shared<std::vector<Peer>>(senders + receivers.size());
  const Round round(group, notes);
  for (Index k = 0; k < senders; ++k)
    round.receive(ProcessGroup::any_rank, &(*notes)[k], sizeof(Peer));
  for (std::size_t k = 0; k < receivers.size(); ++k) {
    Peer& note = (*notes)[senders + k] = {group.placement().rank, receivers[k].count};
    round.send(receivers[k].rank, &note, sizeof note);
  }
  round.finish();
  notes->resize(senders);
  std::ranges::sort(*notes, {}, &Peer::rank);
  return std::move(*notes);
}

}  // namespace ferrule::detail
