#include "mpi/mpi_group.hpp"

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>

#include "runtime/environment.hpp"

namespace ferrule::detail {
namespace {

using Clock = std::chrono::steady_clock;

// Nobody waits for these rounds.
constexpr ProcessGroup::RoundId notice_round = -1;
constexpr ProcessGroup::RoundId stall_round = -2;
constexpr int notice_tag = 0;
constexpr int stall_tag = 1;

// A longer wait may be for a rank that is in another call.
constexpr auto stall_time = std::chrono::milliseconds(100);

std::uint64_t agree_on_id(MPI_Comm comm) {
  static std::atomic<std::uint32_t> groups_made = 0;
  std::uint64_t id = static_cast<std::uint64_t>(rank_in(MPI_COMM_WORLD)) << 32 | ++groups_made;
  check_mpi(MPI_Bcast(&id, 1, MPI_UINT64_T, 0, comm));
  return id;
}

}  // namespace

MpiGroup::MpiGroup(MPI_Comm comm)
    : ProcessGroup({rank_in(comm), size_of(comm)}),
      channel_(comm),
      id_(agree_on_id(channel_.comm())) {
  listen_for_notice();
  listen_for_stall();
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

ProcessGroup::RoundId MpiGroup::begin_round(Signature signature) {
  if (has_failed()) recover();
  if (channel_.is_closed()) {
    throw UsageError("the communicator has ended: a rank has freed it or finalised MPI");
  }
  const RoundId round = first_round_ + tags_.count();
  open_rounds_.emplace(round, tags_.add(signature));
  return round;
}

void MpiGroup::send(RoundId round, int rank, const void* data, std::size_t bytes, Owner owner) {
  channel_.send({round, rank, open_rounds_.at(round), std::move(owner)}, data, bytes);
}

void MpiGroup::receive(RoundId round, int rank, void* data, std::size_t bytes, Owner owner) {
  channel_.receive({round, rank, open_rounds_.at(round), std::move(owner)}, data, bytes);
}

void MpiGroup::wait(RoundId round) {
  const Clock::time_point patience = Clock::now() + stall_time;
  for (bool has_stalled = false;;) {
    // A rank that is merely behind finishes its call, so that all throw from the same one.
    const Notice* notice = next_failure();
    if (notice != nullptr && notice->round <= round - first_round_) raise(*notice);
    if (const std::optional<Notice> mismatch = announce_mismatch()) raise(*mismatch);
    if (!channel_.has_pending(round)) return;
    if (!has_stalled && Clock::now() > patience) {
      report_stall(round);
      has_stalled = true;
    }
    take_completed(has_stalled);
  }
}

void MpiGroup::report_stall(RoundId round) {
  const auto stall = std::make_shared<Stall>(
      Stall{round - first_round_, open_rounds_.at(round), placement().rank});
  for (const int rank : channel_.pending_peers(round)) {
    channel_.send({stall_round, rank, stall_tag, stall}, stall.get(), sizeof(Stall));
  }
}

// Fails the round that another rank waits for, if this one has begun it with another signature.
std::optional<Notice> MpiGroup::announce_mismatch() {
  std::optional<Notice> notice;
  for (const Stall& stall : stalls_) {
    if (!tags_.is_known_to_differ(stall.round, stall.tag)) continue;
    const UsageError error(
        "the ranks are not in the same collective call: this one or an earlier one differs from "
        "rank " +
        std::to_string(stall.rank) + "'s");
    notice = Notice::from(std::make_exception_ptr(error), placement().rank);
    notice->round = std::min(stall.round, first_unfinished_round());
    notice->failure = recovered_failures_ + 1;
    send_to_all(*notice);
  }
  std::erase_if(stalls_, [&](const Stall& stall) { return stall.round < tags_.count(); });
  return notice;
}

void MpiGroup::listen_for_notice() {
  channel_.receive({notice_round, any_rank, notice_tag, nullptr}, &incoming_notice_,
                   sizeof(Notice));
}

void MpiGroup::listen_for_stall() {
  channel_.receive({stall_round, any_rank, stall_tag, nullptr}, &incoming_stall_, sizeof(Stall));
}

void MpiGroup::take_completed(bool blocks) {
  const auto done = channel_.take_completed(blocks);
  if (!done || !done->is_receive) return;
  if (done->round == notice_round) {
    const Notice& notice = incoming_notice_;
    Notice& earliest = earliest_notices_.emplace(notice.failure, notice).first->second;
    if (notice.round < earliest.round) earliest = notice;
    listen_for_notice();
  } else if (done->round == stall_round) {
    stalls_.push_back(incoming_stall_);
    listen_for_stall();
  }
}

// The next one that this rank must throw, if it has heard of it.
const Notice* MpiGroup::next_failure() const {
  const auto found = earliest_notices_.find(failures_ + 1);
  return found != earliest_notices_.end() ? &found->second : nullptr;
}

void MpiGroup::count_as_thrown(const Notice& notice) {
  if (notice.failure <= failures_) return;
  failures_ = notice.failure;
  latest_failure_ = notice;
  has_call_failed_ = true;
}

void MpiGroup::raise(const Notice& notice) {
  count_as_thrown(notice);
  for (const std::shared_ptr<MpiGroup>& group : live_groups()) {
    const auto* echo = std::ranges::find(notice.echoes, group->id_, &Notice::Echo::group);
    if (echo == std::end(notice.echoes)) continue;
    Notice same = notice;
    same.failure = echo->failure;
    group->count_as_thrown(same);
  }
  notice.raise();
}

// Counted from the last recovery.
ProcessGroup::RoundId MpiGroup::first_unfinished_round() const {
  return open_rounds_.empty() ? tags_.count() : open_rounds_.begin()->first - first_round_;
}

void MpiGroup::send_to_all(const Notice& notice) {
  count_as_thrown(notice);
  const auto sent = std::make_shared<Notice>(notice);
  for (int rank = 0; rank < placement().ranks; ++rank) {
    if (rank == placement().rank) continue;
    channel_.send({notice_round, rank, notice_tag, sent}, sent.get(), sizeof(Notice));
  }
}

void MpiGroup::announce(const std::exception_ptr& error,
                        std::span<const std::shared_ptr<ProcessGroup>> groups) noexcept {
  if (has_call_failed_ || has_agreed_ || channel_.is_closed()) return;
  try {
    Notice notice = Notice::from(error, placement().rank);
    notice.round = first_unfinished_round();
    notice.failure = failures_ + 1;
    for (std::size_t k = 0; k < std::min(groups.size(), std::size(notice.echoes)); ++k) {
      const auto& group = static_cast<const MpiGroup&>(*groups[k]);
      notice.echoes[k] = {group.id_, group.failures_ + (group.has_call_failed_ ? 0 : 1)};
    }
    send_to_all(notice);
  } catch (const std::exception&) {
    report_unseen_error();
  }
}

void MpiGroup::recover() {
  while (!settle(false)) {
    if (has_agreed_) continue;
    // The vote stays open. It will fail, since the rank that sent this has counted further.
    if (const Notice* notice = next_failure()) raise(*notice);
    fail_other_groups(latest_failure_);
  }
}

// This rank waits for all of this group. One of them that waits for it in another never comes.
void MpiGroup::fail_other_groups(Notice cause) {
  // Otherwise another thread may yet make that call.
  if (is_multithreaded()) return;
  std::ranges::fill(cause.echoes, Notice::Echo{id_, failures_});
  for (const std::shared_ptr<MpiGroup>& other : live_groups()) {
    if (other.get() == this || other->channel_.is_closed() || other->has_failed()) continue;
    other->take_completed(false);
    const auto is_deadlock = [&](const Stall& stall) {
      return stall.round >= other->tags_.count() &&
             has_member(channel_.comm(), other->channel_.comm(), stall.rank);
    };
    if (other->next_failure() != nullptr || std::ranges::none_of(other->stalls_, is_deadlock))
      continue;
    cause.round = other->first_unfinished_round();
    cause.failure = other->failures_ + 1;
    other->send_to_all(cause);
  }
}

// Returns whether all ranks have thrown the same failures, or one of them leaves.
bool MpiGroup::agree_to_settle(bool leaves) {
  take_completed(false);
  announce_mismatch();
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
  first_round_ += tags_.count();
  tags_.restart(Signature().with(failures_));
  stalls_.clear();
  earliest_notices_.clear();
  recovered_failures_ = failures_;
  has_call_failed_ = false;
  if (votes_[2] != 0) {
    channel_.close();
  } else {
    listen_for_notice();
    listen_for_stall();
  }
  return true;
}

// It never waits, and returns whether it is done.
bool MpiGroup::leave(bool is_late) noexcept {
  try {
    if (channel_.is_closed() || settle(true)) return true;
    if (!is_late || has_agreed_) return false;
    const auto error = std::make_exception_ptr(Error("a rank has ended without making this call"));
    if (!has_failed()) announce(error, {});
    fail_other_groups(Notice::from(error, placement().rank));
    return false;
  } catch (const std::exception&) {
    report_unseen_error();
    return true;
  }
}

void MpiGroup::close(std::vector<std::shared_ptr<MpiGroup>> groups) noexcept {
  // Ranks usually end together, and then need no notice from each to each.
  const Clock::time_point patience = Clock::now() + std::chrono::seconds(1);
  while (!groups.empty()) {
    std::erase_if(groups, [&](const auto& group) { return group->leave(Clock::now() > patience); });
  }
}

}  // namespace ferrule::detail
