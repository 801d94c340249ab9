// A communicator has one team, so that a failure reaches every layout on it. The team ends when the
// user frees the communicator or finalises MPI.

#include <algorithm>
#include <ferrule/mpi.hpp>
#include <mutex>

#include "mpi/mpi_team.hpp"

namespace ferrule {
namespace {

using detail::check_mpi;
using detail::MpiTeam;

class Teams {
 public:
  // Never destroyed, since a static object's destructor may finalise MPI.
  static Teams& get() {
    static auto* const teams = new Teams;
    return *teams;
  }

  std::shared_ptr<detail::Team> find_or_make(MPI_Comm comm) {
    void* known = nullptr;
    int is_known = 0;
    check_mpi(MPI_Comm_get_attr(comm, team_key_, static_cast<void*>(&known), &is_known));
    if (is_known != 0) return static_cast<MpiTeam*>(known)->shared_from_this();
    const auto team = std::make_shared<MpiTeam>(comm);
    check_mpi(MPI_Comm_set_attr(comm, team_key_, team.get()));
    const std::scoped_lock lock(mutex_);
    return live_.emplace_back(team);
  }

 private:
  Teams() {
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &team_key_, this));
    // MPI deletes this attribute first, while it still works.
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, team_key_, nullptr));
  }

  // Ends that team, or with none all of them, oldest first.
  static int on_delete(MPI_Comm /*comm*/, int /*key*/, void* team, void* self) {
    Teams& teams = *static_cast<Teams*>(self);
    std::vector<std::shared_ptr<MpiTeam>> ending;
    {
      const std::scoped_lock lock(teams.mutex_);
      for (std::shared_ptr<MpiTeam>& live : teams.live_) {
        if (team == nullptr || live.get() == team) ending.push_back(std::move(live));
      }
      std::erase(teams.live_, nullptr);
    }
    for (const std::shared_ptr<MpiTeam>& each : ending) each->close();
    return MPI_SUCCESS;
  }

  int team_key_ = MPI_KEYVAL_INVALID;
  std::mutex mutex_;
  std::vector<std::shared_ptr<MpiTeam>> live_;
};

}  // namespace

Communicator mpi::communicator(MPI_Comm comm) {
  int has_started = 0;
  int has_ended = 0;
  check_mpi(MPI_Initialized(&has_started));
  check_mpi(MPI_Finalized(&has_ended));
  if (has_started == 0 || has_ended != 0) {
    throw UsageError("mpi::communicator must be called between MPI_Init and MPI_Finalize");
  }
  int joins_two_groups = 0;
  if (comm != MPI_COMM_NULL) check_mpi(MPI_Comm_test_inter(comm, &joins_two_groups));
  if (comm == MPI_COMM_NULL || joins_two_groups != 0) {
    throw UsageError("mpi::communicator needs a communicator of one group");
  }
  int size = 0;
  check_mpi(MPI_Comm_size(comm, &size));
  return size == 1 ? Communicator() : Communicator(Teams::get().find_or_make(comm));
}

}  // namespace ferrule
