#pragma once

#include <mpi.h>

#include <optional>
#include <set>
#include <vector>

#include "mpi/notice.hpp"
#include "mpi/status.hpp"
#include "runtime/process_group.hpp"

namespace ferrule::detail {

class MpiGroup final : public ProcessGroup {
 public:
  // Collective, as is `close`.
  explicit MpiGroup(MPI_Comm comm);
  // Ends the group while MPI still works. A rank that waits for this one gets an error.
  void close() noexcept;

  RoundId begin_round() override;
  void send(RoundId round, int rank, const void* data, std::size_t bytes, Owner owner) override;
  void receive(RoundId round, int rank, void* data, std::size_t bytes, Owner owner) override;
  void wait(RoundId round) override;
  void end_round(RoundId round) override { open_rounds_.erase(round); }
  bool is_open(RoundId round) const override { return open_rounds_.contains(round); }

  void announce(const std::exception_ptr& error) noexcept override;
  void recover() override;

  bool takes_memory_of(DeviceKind kind) const override;

 private:
  // The round of the notices, which nobody waits for.
  static constexpr RoundId notices = -1;

  struct Pending {
    RoundId round;
    bool is_receive;
    Owner owner;
  };

  int tag_of(RoundId round) const;
  MPI_Request* add_request(Pending pending);
  void listen_for_notice();
  void complete(std::size_t request);
  bool agree_to_settle(bool leaves);
  void drop_stray_messages();
  void settle(bool leaves);

  MPI_Comm comm_ = MPI_COMM_NULL;  // a duplicate of the user's, and null once closed
  std::vector<MPI_Request> requests_;
  std::vector<Pending> pending_;  // one for each request

  RoundId next_round_ = 0;
  RoundId first_round_ = 0;  // since the last recovery, where all ranks count alike again
  std::set<RoundId> open_rounds_;

  // Messages are counted, so that a recovery knows how many are still on their way.
  std::vector<std::int64_t> sent_to_;
  std::int64_t received_ = 0;

  Notice incoming_{};
  std::optional<Notice> earliest_notice_;
  bool has_failed_ = false;
};

}  // namespace ferrule::detail
