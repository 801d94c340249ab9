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

// Each note goes round the ring of ranks in hops of 1, 2, 4 and so on, as its distance has those
// bits (Bruck and others, 1997). So no rank handles a list of all the others.
std::vector<Peer> find_senders(ProcessGroup& group, const std::vector<Peer>& receivers) {
  struct Note {
    int from;
    int to;
    Index count;
  };
  struct Hop {
    std::vector<Note> leaving;
    std::vector<Note> coming;
    Index counts[2];
  };
  const auto [rank, ranks] = group.placement();
  std::vector<Note> held;
  held.reserve(receivers.size());
  for (const Peer& receiver : receivers) held.push_back({rank, receiver.rank, receiver.count});

  const auto hop = std::make_shared<Hop>();
  const Round round(group, hop, Signature().with("senders"));
  for (int distance = 1; distance < ranks; distance *= 2) {
    const auto leaving =
        std::ranges::partition(held, [&, own = rank, all = ranks](const Note& note) {
          return ((note.to - own + all) % all & distance) == 0;
        });
    hop->leaving.assign(leaving.begin(), leaving.end());
    held.erase(leaving.begin(), leaving.end());
    const int next = (rank + distance) % ranks;
    const int previous = (rank - distance + ranks) % ranks;
    hop->counts[0] = std::ssize(hop->leaving);
    round.receive(previous, &hop->counts[1], sizeof(Index));
    round.send(next, &hop->counts[0], sizeof(Index));
    round.wait();
    hop->coming.resize(hop->counts[1]);
    round.receive(previous, hop->coming.data(), hop->coming.size() * sizeof(Note));
    round.send(next, hop->leaving.data(), hop->leaving.size() * sizeof(Note));
    round.wait();
    held.insert(held.end(), hop->coming.begin(), hop->coming.end());
  }
  round.finish();

  std::vector<Peer> senders;
  senders.reserve(held.size());
  for (const Note& note : held) senders.push_back({note.from, note.count});
  std::ranges::sort(senders, {}, &Peer::rank);
  return senders;
}

}  // namespace ferrule::detail
