#pragma once

#include <ferrule/runtime/context.hpp>
#include <functional>
#include <memory>
#include <string_view>

namespace ferrule {

class Communicator;

namespace detail {
class ProcessGroup;
// Null for one process.
inline ProcessGroup* group_of(const Communicator& communicator);
}  // namespace detail

/// The processes that work on one problem. It is a cheap handle, which `mpi::communicator` makes.
/// Every rank makes its collective calls in the same order, from one thread at a time.
class Communicator {
 public:
  /// This process alone.
  Communicator() = default;

  /// This process's number, from zero.
  int rank() const;
  /// The number of processes.
  int size() const;

  /// A context on this rank's share of its node: its turn among the devices of that kind, unless
  /// the name has a number, and its part of the cores. Collective.
  Context make_context(std::string_view device = "auto", const ContextOptions& options = {}) const;

  /// Runs `body`. If it throws on any rank, this call throws on all. Collective.
  void together(const std::function<void()>& body) const;

  bool operator==(const Communicator&) const = default;

  explicit Communicator(std::shared_ptr<detail::ProcessGroup> group) : group_(std::move(group)) {}

 private:
  friend detail::ProcessGroup* detail::group_of(const Communicator& communicator);

  std::shared_ptr<detail::ProcessGroup> group_;
};

inline detail::ProcessGroup* detail::group_of(const Communicator& communicator) {
  return communicator.group_.get();
}

}  // namespace ferrule
