#pragma once

#include <optional>
#include <set>
#include <vector>

#include "mpi/status.hpp"
#include "runtime/backend.hpp"
#include "runtime/process_group.hpp"

namespace ferrule::detail {

// The messages in flight on a duplicate of the user's communicator. They are counted, so that all
// can be dropped after a failure.
class Channel {
 public:
  using RoundId = ProcessGroup::RoundId;

  struct Message {
    RoundId round;
    int peer;
    int tag;
    ProcessGroup::Owner owner;
    bool is_receive = false;
  };

  // Collective, as is `close`.
  explicit Channel(MPI_Comm comm);
  void close();
  bool is_closed() const { return comm_ == MPI_COMM_NULL; }
  MPI_Comm comm() const { return comm_; }
  // It is current in every call that may move a message, even one of an earlier round.
  void set_device(Backend& device) { device_ = &device; }

  void send(const Message& message, const void* data, std::size_t bytes);
  void receive(Message message, void* data, std::size_t bytes);
  bool has_pending(RoundId round) const;
  // The ranks that a round's pending messages name.
  std::set<int> pending_peers(RoundId round) const;

  // A message that has completed, if any has. With `blocks` it waits for one.
  std::optional<Message> take_completed(bool blocks);

  // Drops every message on its way between any two ranks. It is collective, but never waits: call
  // it, and nothing else, until it returns true.
  bool drop_messages();

 private:
  enum class Phase : std::uint8_t { in_use, counting, dropping, leaving };

  MPI_Request* add_request(const Message& message);
  void cancel_receives();
  bool receive_strays();

  MPI_Comm comm_ = MPI_COMM_NULL;
  Backend* device_ = &host_backend();
  std::vector<MPI_Request> requests_;
  std::vector<Message> pending_;  // one for each request

  std::vector<std::int64_t> sent_to_;
  std::int64_t received_ = 0;

  Phase phase_ = Phase::in_use;
  MPI_Request collective_ = MPI_REQUEST_NULL;
  std::int64_t sent_here_ = 0;
};

}  // namespace ferrule::detail
