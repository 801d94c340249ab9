#include "mpi/mpi_group.hpp"

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <chrono>
#include <string>

#include "runtime/environment.hpp"

namespace ferrule::detail {
namespace {

// MPI counts bytes in an int, so a longer message goes in several.
constexpr std::size_t longest_message = std::size_t{1} << 30;
// The standard promises tags up to this.
constexpr int largest_tag = 32767;

}  // namespace

MpiGroup::MpiGroup(MPI_Comm comm)
    : ProcessGroup({rank_in(comm), size_of(comm)}), sent_to_(placement().ranks) {
  check_mpi(MPI_Comm_dup(comm, &comm_));
  check_mpi(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN));
  listen_for_notice();
}

bool MpiGroup::takes_memory_of(DeviceKind kind) const {
  if (kind == DeviceKind::host || kind == DeviceKind::omp) return false;
  if (!environment_value("FERRULE_MPI_DIRECT").empty())
    return environment_switch("FERRULE_MPI_DIRECT");
  // Before Open MPI 5 the answer is how the library was built, not what its transports take.
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT && OMPI_MAJOR_VERSION >= 5
  if (kind == DeviceKind::cuda) return MPIX_Query_cuda_support() != 0;
#endif
#if defined(MPIX_ROCM_AWARE_SUPPORT) && MPIX_ROCM_AWARE_SUPPORT
  if (kind == DeviceKind::hip) return MPIX_Query_rocm_support() != 0;
#endif
  return false;
}

ProcessGroup::RoundId MpiGroup::begin_round() {
  open_rounds_.insert(next_round_);
  return next_round_++;
}

int MpiGroup::tag_of(RoundId round) const {
  return round == notices ? 0 : 1 + static_cast<int>((round - first_round_) % largest_tag);
}

MPI_Request* MpiGroup::add_request(Pending pending) {
  pending_.push_back(std::move(pending));
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void MpiGroup::send(RoundId round, int rank, const void* data, std::size_t bytes, Owner owner) {
  for (std::size_t done = 0; done < bytes; done += longest_message) {
    check_mpi(MPI_Isend(static_cast<const char*>(data) + done,
                        static_cast<int>(std::min(bytes - done, longest_message)), MPI_BYTE, rank,
                        tag_of(round), comm_, add_request({round, false, owner})));
    ++sent_to_[rank];
  }
}

void MpiGroup::receive(RoundId round, int rank, void* data, std::size_t bytes, Owner owner) {
  for (std::size_t done = 0; done < bytes; done += longest_message) {
    check_mpi(MPI_Irecv(static_cast<char*>(data) + done,
                        static_cast<int>(std::min(bytes - done, longest_message)), MPI_BYTE,
                        rank == any_rank ? MPI_ANY_SOURCE : rank, tag_of(round), comm_,
                        add_request({round, true, owner})));
  }
}

void MpiGroup::listen_for_notice() {
  receive(notices, any_rank, &incoming_, sizeof incoming_, nullptr);
}

void MpiGroup::complete(std::size_t request) {
  const Pending done = std::move(pending_[request]);
  pending_.erase(pending_.begin() + static_cast<std::ptrdiff_t>(request));
  requests_.erase(requests_.begin() + static_cast<std::ptrdiff_t>(request));
  received_ += done.is_receive ? 1 : 0;
  if (done.round != notices || !done.is_receive) return;
  if (!earliest_notice_ || incoming_.round < earliest_notice_->round) earliest_notice_ = incoming_;
  listen_for_notice();
}

void MpiGroup::wait(RoundId round) {
  for (;;) {
    // A rank that is merely behind finishes its call, so that all throw from the same one.
    if (earliest_notice_ && earliest_notice_->round <= round - first_round_) {
      has_failed_ = true;
      earliest_notice_->raise();
    }
    if (std::ranges::find(pending_, round, &Pending::round) == pending_.end()) return;
    int request = MPI_UNDEFINED;
    const int status = MPI_Waitany(static_cast<int>(requests_.size()), requests_.data(), &request,
                                   MPI_STATUS_IGNORE);
    if (request != MPI_UNDEFINED) complete(request);
    check_mpi(status);
  }
}

void MpiGroup::announce(const std::exception_ptr& error) noexcept {
  if (has_failed_ || comm_ == MPI_COMM_NULL) return;
  has_failed_ = true;
  try {
    const RoundId unfinished = open_rounds_.empty() ? next_round_ : *open_rounds_.begin();
    const auto notice =
        std::make_shared<Notice>(Notice::from(error, placement().rank, unfinished - first_round_));
    for (int rank = 0; rank < placement().ranks; ++rank) {
      if (rank != placement().rank) send(notices, rank, notice.get(), sizeof(Notice), notice);
    }
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

// Returns whether any rank leaves.
bool MpiGroup::agree_to_settle(bool leaves) {
  int any_leaves = leaves ? 1 : 0;
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &any_leaves, 1, MPI_INT, MPI_MAX, comm_, &request));
  // Ranks usually end together, and then need no notice from each to each.
  const auto patience = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (int is_done = 0; is_done == 0;) {
    check_mpi(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    if (has_failed_ || std::chrono::steady_clock::now() < patience) continue;
    announce(std::make_exception_ptr(Error("a rank has ended without making this call")));
  }
  return any_leaves != 0;
}

void MpiGroup::drop_stray_messages() {
  for (std::size_t k = 0; k < requests_.size(); ++k) {
    if (!pending_[k].is_receive) continue;
    MPI_Status status;
    int was_cancelled = 0;
    check_mpi(MPI_Cancel(&requests_[k]));
    (void)MPI_Wait(&requests_[k], &status);  // a message of the wrong length still counts
    check_mpi(MPI_Test_cancelled(&status, &was_cancelled));
    received_ += was_cancelled != 0 ? 0 : 1;
  }
  std::int64_t expected = 0;
  check_mpi(MPI_Reduce_scatter_block(sent_to_.data(), &expected, 1, MPI_INT64_T, MPI_SUM, comm_));
  for (std::vector<char> stray; received_ < expected; ++received_) {
    MPI_Status status;
    int bytes = 0;
    check_mpi(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &status));
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &bytes));
    stray.resize(bytes);
    check_mpi(MPI_Recv(stray.data(), bytes, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, comm_,
                       MPI_STATUS_IGNORE));
  }
  check_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
  requests_.clear();
  pending_.clear();
  // No new message may leave while another rank still drops what comes.
  check_mpi(MPI_Barrier(comm_));
}

void MpiGroup::settle(bool leaves) {
  const bool any_leaves = agree_to_settle(leaves);
  drop_stray_messages();
  open_rounds_.clear();
  first_round_ = next_round_;
  earliest_notice_.reset();
  has_failed_ = false;
  if (any_leaves) {
    check_mpi(MPI_Comm_free(&comm_));
  } else {
    listen_for_notice();
  }
}

void MpiGroup::recover() {
  if (has_failed_) settle(false);
  if (comm_ != MPI_COMM_NULL) return;
  throw UsageError("the communicator has ended: a rank has freed it or finalised MPI");
}

void MpiGroup::close() noexcept {
  try {
    if (comm_ != MPI_COMM_NULL) settle(true);
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

}  // namespace ferrule::detail
