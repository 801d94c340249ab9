// A communicator has one group, so that a failure reaches every layout on it. The group ends when
// the user frees the communicator or finalises MPI.

#include <algorithm>
#include <ferrule/mpi.hpp>
#include <mutex>

#include "mpi/mpi_group.hpp"
#include "mpi/placement.hpp"

namespace ferrule {
namespace {

using detail::check_mpi;
using detail::MpiGroup;

class Groups {
 public:
  // Never destroyed, since a static object's destructor may finalise MPI.
  static Groups& get() {
    static auto* const groups = new Groups;
    return *groups;
  }

  std::shared_ptr<detail::ProcessGroup> find_or_make(MPI_Comm comm) {
    void* known = nullptr;
    int is_known = 0;
    check_mpi(MPI_Comm_get_attr(comm, group_key_, static_cast<void*>(&known), &is_known));
    if (is_known != 0) return static_cast<MpiGroup*>(known)->shared_from_this();
    detail::find_node_share(comm);
    const auto group = std::make_shared<MpiGroup>(comm);
    check_mpi(MPI_Comm_set_attr(comm, group_key_, group.get()));
    const std::scoped_lock lock(mutex_);
    return live_.emplace_back(group);
  }

  std::vector<std::shared_ptr<MpiGroup>> live() {
    const std::scoped_lock lock(mutex_);
    return live_;
  }

 private:
  Groups() {
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &group_key_, this));
    // MPI deletes this attribute first, while it still works.
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, group_key_, nullptr));
  }

  // Ends that group, or with none all of them.
  static int on_delete(MPI_Comm /*comm*/, int /*key*/, void* group, void* self) {
    Groups& groups = *static_cast<Groups*>(self);
    std::vector<std::shared_ptr<MpiGroup>> ending;
    {
      const std::scoped_lock lock(groups.mutex_);
      for (std::shared_ptr<MpiGroup>& live : groups.live_) {
        if (group == nullptr || live.get() == group) ending.push_back(std::move(live));
      }
      std::erase(groups.live_, nullptr);
    }
    MpiGroup::close(std::move(ending));
    return MPI_SUCCESS;
  }

  int group_key_ = MPI_KEYVAL_INVALID;
  std::mutex mutex_;
  std::vector<std::shared_ptr<MpiGroup>> live_;
};

}  // namespace

std::vector<std::shared_ptr<MpiGroup>> detail::live_groups() { return Groups::get().live(); }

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
  if (detail::size_of(comm) > 1) return Communicator(Groups::get().find_or_make(comm));
  detail::find_node_share(comm);
  return {};
}

}  // namespace ferrule
