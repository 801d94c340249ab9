#pragma once

#include <array>
#include <chrono>
#include <map>

#include "mpi/channel.hpp"
#include "mpi/notice.hpp"
#include "mpi/round_tags.hpp"

namespace ferrule::detail {

// A rank may fail in several calls before it next communicates, so failures are numbered. Each rank
// throws once for each number, and a recovery ends only when all have reached the same one.
class MpiGroup final : public ProcessGroup {
 public:
  // Collective, as is `close`.
  explicit MpiGroup(MPI_Comm comm);
  // Ends groups while MPI still works. A rank that waits for this one gets an error. They end side
  // by side, since each may have ranks that are waiting in another.
  static void close(std::vector<std::shared_ptr<MpiGroup>> groups) noexcept;

  RoundId begin_round(Signature signature) override;
  Signature history() const override { return tags_.history(); }
  void send(RoundId round, int rank, const void* data, std::size_t bytes, Owner owner) override;
  void receive(RoundId round, int rank, void* data, std::size_t bytes, Owner owner) override;
  void wait(RoundId round) override;
  void end_round(RoundId round) override { open_rounds_.erase(round); }
  bool is_open(RoundId round) const override {
    return !has_failed() && open_rounds_.contains(round);
  }

  void begin_call() override { has_call_failed_ = false; }
  void announce(const std::exception_ptr& error,
                std::span<const std::shared_ptr<ProcessGroup>> groups) noexcept override;

  bool takes_memory_of(DeviceKind kind) const override;
  void use_memory_of(Backend& device) override { channel_.set_device(device); }

 private:
  void report_stall(RoundId round);
  std::optional<Notice> announce_mismatch();

  void listen_for_notice();
  void listen_for_stall();
  void take_completed(bool blocks);
  bool has_failed() const { return failures_ > recovered_failures_; }
  const Notice* next_failure() const;
  void count_as_thrown(const Notice& notice);
  [[noreturn]] void raise(const Notice& notice);
  RoundId first_unfinished_round() const;
  void send_to_all(const Notice& notice);

  void recover();
  bool agree_to_settle(bool leaves);
  bool settle(bool leaves);
  bool leave(bool is_late) noexcept;
  void fail_other_groups(Notice cause);

  Channel channel_;
  std::uint64_t id_;  // the same on all its ranks, and no other group's

  RoundTags tags_;
  RoundId first_round_ = 0;  // since the last recovery, where all ranks count alike again
  std::map<RoundId, int> open_rounds_;  // with their tags

  Stall incoming_stall_{};
  std::vector<Stall> stalls_;  // in rounds that this rank has not yet compared

  Notice incoming_notice_{};
  std::map<std::int64_t, Notice> earliest_notices_;  // by the number of their failure
  std::int64_t failures_ = 0;                        // that this rank has thrown
  std::int64_t recovered_failures_ = 0;
  Notice latest_failure_{};
  bool has_call_failed_ = false;

  // The greatest over the ranks of: their failures, minus those, and whether they leave.
  std::array<std::int64_t, 3> votes_{};
  MPI_Request voting_ = MPI_REQUEST_NULL;
  bool has_agreed_ = false;
};

// This process's groups that the user has not yet freed.
std::vector<std::shared_ptr<MpiGroup>> live_groups();

}  // namespace ferrule::detail
