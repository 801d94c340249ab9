#include "mpi/mpi_group.hpp"

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "runtime/environment.hpp"

namespace ferrule::detail {
namespace {

using Clock = std::chrono::steady_clock;

// The standard promises tags up to this.
constexpr int largest_tag = 32767;
// Nobody waits for this round.
constexpr ProcessGroup::RoundId notice_round = -1;
constexpr int notice_tag = 0;

}  // namespace

MpiGroup::MpiGroup(MPI_Comm comm) : ProcessGroup({rank_in(comm), size_of(comm)}), channel_(comm) {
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
  if (has_failed()) recover();
  if (channel_.is_closed()) {
    throw UsageError("the communicator has ended: a rank has freed it or finalised MPI");
  }
  open_rounds_.insert(next_round_);
  return next_round_++;
}

int MpiGroup::tag_of(RoundId round) const {
  return 1 + static_cast<int>((round - first_round_) % largest_tag);
}

void MpiGroup::send(RoundId round, int rank, const void* data, std::size_t bytes, Owner owner) {
  channel_.send({round, rank, tag_of(round), std::move(owner)}, data, bytes);
}

void MpiGroup::receive(RoundId round, int rank, void* data, std::size_t bytes, Owner owner) {
  channel_.receive({round, rank, tag_of(round), std::move(owner)}, data, bytes);
}

void MpiGroup::wait(RoundId round) {
  for (;;) {
    // A rank that is merely behind finishes its call, so that all throw from the same one.
    const Notice* notice = next_failure();
    if (notice != nullptr && notice->round <= round - first_round_) raise(*notice);
    if (!channel_.has_pending(round)) return;
    take_completed(true);
  }
}

void MpiGroup::listen_for_notice() {
  channel_.receive({notice_round, any_rank, notice_tag, nullptr}, &incoming_, sizeof incoming_);
}

void MpiGroup::take_completed(bool blocks) {
  const auto done = channel_.take_completed(blocks);
  if (!done || done->round != notice_round || !done->is_receive) return;
  Notice& earliest = earliest_notices_.emplace(incoming_.failure, incoming_).first->second;
  if (incoming_.round < earliest.round) earliest = incoming_;
  listen_for_notice();
}

// The next one that this rank must throw, if it has heard of it.
const Notice* MpiGroup::next_failure() const {
  const auto found = earliest_notices_.find(failures_ + 1);
  return found != earliest_notices_.end() ? &found->second : nullptr;
}

void MpiGroup::raise(const Notice& notice) {
  failures_ = notice.failure;
  has_call_failed_ = true;
  notice.raise();
}

void MpiGroup::announce(const std::exception_ptr& error) noexcept {
  if (has_call_failed_ || has_agreed_ || channel_.is_closed()) return;
  has_call_failed_ = true;
  try {
    const auto notice = std::make_shared<Notice>(Notice::from(error, placement().rank));
    notice->round = (open_rounds_.empty() ? next_round_ : *open_rounds_.begin()) - first_round_;
    notice->failure = ++failures_;
    for (int rank = 0; rank < placement().ranks; ++rank) {
      if (rank == placement().rank) continue;
      channel_.send({notice_round, rank, notice_tag, notice}, notice.get(), sizeof(Notice));
    }
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

void MpiGroup::recover() {
  while (!settle(false)) {
    if (has_agreed_) continue;
    // The vote stays open. It will fail, since the rank that sent this has counted further.
    if (const Notice* notice = next_failure()) raise(*notice);
  }
}

// Returns whether all ranks have thrown the same failures, or one of them leaves.
bool MpiGroup::agree_to_settle(bool leaves) {
  take_completed(false);
  if (voting_ == MPI_REQUEST_NULL) {
    votes_ = {failures_, -failures_, leaves ? 1 : 0};
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, votes_.data(), std::ssize(votes_), MPI_INT64_T, MPI_MAX,
                             channel_.comm(), &voting_));
  }
  return have_completed({&voting_, 1}) && (votes_[0] == -votes_[1] || votes_[2] != 0);
}

// Brings all ranks back into step, or ends the group. It never waits, and returns whether it is
// done.
bool MpiGroup::settle(bool leaves) {
  has_agreed_ = has_agreed_ || agree_to_settle(leaves);
  if (!has_agreed_ || !channel_.drop_messages()) return false;
  has_agreed_ = false;
  open_rounds_.clear();
  first_round_ = next_round_;
  earliest_notices_.clear();
  recovered_failures_ = failures_;
  has_call_failed_ = false;
  if (votes_[2] != 0) {
    channel_.close();
  } else {
    listen_for_notice();
  }
  return true;
}

void MpiGroup::close() noexcept {
  // Ranks usually end together, and then need no notice from each to each.
  const Clock::time_point patience = Clock::now() + std::chrono::seconds(1);
  try {
    while (!channel_.is_closed() && !settle(true)) {
      if (has_failed() || Clock::now() < patience) continue;
      announce(std::make_exception_ptr(Error("a rank has ended without making this call")));
    }
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

}  // namespace ferrule::detail
