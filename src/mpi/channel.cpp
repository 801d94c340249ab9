#include "mpi/channel.hpp"

#include <algorithm>
#include <ferrule/runtime/detail/device_scope.hpp>

namespace ferrule::detail {
namespace {

// MPI counts bytes in an int, so a longer message goes in several.
constexpr std::size_t longest_message = std::size_t{1} << 30;

}  // namespace

Channel::Channel(MPI_Comm comm) : sent_to_(size_of(comm)) {
  check_mpi(MPI_Comm_dup(comm, &comm_));
  check_mpi(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN));
}

void Channel::close() { check_mpi(MPI_Comm_free(&comm_)); }

MPI_Request* Channel::add_request(const Message& message) {
  pending_.push_back(message);
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void Channel::send(const Message& message, const void* data, std::size_t bytes) {
  const DeviceScope scope(*device_);
  for (std::size_t done = 0; done < bytes; done += longest_message) {
    check_mpi(MPI_Isend(static_cast<const char*>(data) + done,
                        static_cast<int>(std::min(bytes - done, longest_message)), MPI_BYTE,
                        message.peer, message.tag, comm_, add_request(message)));
    ++sent_to_[message.peer];
  }
}

void Channel::receive(Message message, void* data, std::size_t bytes) {
  const DeviceScope scope(*device_);
  message.is_receive = true;
  const int source = message.peer == ProcessGroup::any_rank ? MPI_ANY_SOURCE : message.peer;
  for (std::size_t done = 0; done < bytes; done += longest_message) {
    check_mpi(MPI_Irecv(static_cast<char*>(data) + done,
                        static_cast<int>(std::min(bytes - done, longest_message)), MPI_BYTE, source,
                        message.tag, comm_, add_request(message)));
  }
}

bool Channel::has_pending(RoundId round) const {
  return std::ranges::find(pending_, round, &Message::round) != pending_.end();
}

std::set<int> Channel::pending_peers(RoundId round) const {
  std::set<int> peers;
  for (const Message& message : pending_) {
    if (message.round == round && message.peer != ProcessGroup::any_rank)
      peers.insert(message.peer);
  }
  return peers;
}

std::optional<Channel::Message> Channel::take_completed(bool blocks) {
  const DeviceScope scope(*device_);
  const auto count = static_cast<int>(requests_.size());
  int request = MPI_UNDEFINED;
  int is_done = 0;
  const int status =
      blocks ? MPI_Waitany(count, requests_.data(), &request, MPI_STATUS_IGNORE)
             : MPI_Testany(count, requests_.data(), &request, &is_done, MPI_STATUS_IGNORE);
  std::optional<Message> done;
  if (request != MPI_UNDEFINED) {
    done = std::move(pending_[request]);
    pending_.erase(pending_.begin() + request);
    requests_.erase(requests_.begin() + request);
    received_ += done->is_receive ? 1 : 0;
  }
  check_mpi(status);
  return done;
}

void Channel::cancel_receives() {
  for (std::size_t k = 0; k < requests_.size(); ++k) {
    if (!pending_[k].is_receive) continue;
    MPI_Status status;
    int was_cancelled = 0;
    check_mpi(MPI_Cancel(&requests_[k]));
    (void)MPI_Wait(&requests_[k], &status);  // a message of the wrong length still counts
    check_mpi(MPI_Test_cancelled(&status, &was_cancelled));
    received_ += was_cancelled != 0 ? 0 : 1;
  }
}

// Returns whether all have come.
bool Channel::receive_strays() {
  for (std::vector<char> stray; received_ < sent_here_; ++received_) {
    MPI_Status status;
    int has_come = 0;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &has_come, &status));
    if (has_come == 0) return false;
    int bytes = 0;
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &bytes));
    stray.resize(bytes);
    check_mpi(MPI_Recv(stray.data(), bytes, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, comm_,
                       MPI_STATUS_IGNORE));
  }
  return true;
}

bool Channel::drop_messages() {
  const DeviceScope scope(*device_);
  if (phase_ == Phase::in_use) {
    cancel_receives();
    check_mpi(MPI_Ireduce_scatter_block(sent_to_.data(), &sent_here_, 1, MPI_INT64_T, MPI_SUM,
                                        comm_, &collective_));
    phase_ = Phase::counting;
  }
  if (phase_ == Phase::counting && have_completed({&collective_, 1})) phase_ = Phase::dropping;
  if (phase_ == Phase::dropping && receive_strays() && have_completed(requests_)) {
    requests_.clear();
    pending_.clear();
    // No new message may leave while another rank still drops what comes.
    check_mpi(MPI_Ibarrier(comm_, &collective_));
    phase_ = Phase::leaving;
  }
  if (phase_ != Phase::leaving || !have_completed({&collective_, 1})) return false;
  phase_ = Phase::in_use;
  return true;
}

}  // namespace ferrule::detail
