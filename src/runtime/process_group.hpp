#pragma once

#include <cstdint>
#include <exception>
#include <ferrule/runtime/communicator.hpp>
#include <memory>
#include <span>
#include <string_view>

namespace ferrule::detail {

// A hash of what all ranks must agree on about a round.
class Signature {
 public:
  Signature with(std::uint64_t number) const {
    Signature next;
    next.hash_ = (hash_ + number + 1) * 0x9e3779b97f4a7c15;
    next.hash_ ^= next.hash_ >> 32;
    return next;
  }
  Signature with(std::string_view text) const { return with(std::hash<std::string_view>()(text)); }

  std::uint64_t hash() const { return hash_; }

 private:
  std::uint64_t hash_ = 0;
};

// Several processes, and the messages between them. `mpi/` implements it.
//
// Messages belong to rounds, which every rank begins in the same order. A rank that fails announces
// its first unfinished round, and the others' waits for that round or a later one throw its error.
// Collectives are built on rounds too, since those of MPI cannot be abandoned. After a failure, the
// next round first waits for all ranks, and drops their stray messages.
class ProcessGroup : public std::enable_shared_from_this<ProcessGroup> {
 public:
  using RoundId = std::int64_t;
  // Keeps a message's memory alive, even past a round that has been abandoned.
  using Owner = std::shared_ptr<const void>;
  static constexpr int any_rank = -1;

  struct Placement {
    int rank;
    int ranks;
  };

  explicit ProcessGroup(const Placement& placement) : placement_(placement) {}
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  virtual ~ProcessGroup() = default;

  const Placement& placement() const { return placement_; }

  // Where ranks differ in the signature of this round or an earlier one, its wait throws.
  virtual RoundId begin_round(Signature signature) = 0;
  // Of all rounds so far. It names what they have just made.
  virtual Signature history() const = 0;
  virtual void send(RoundId round, int rank, const void* data, std::size_t bytes, Owner owner) = 0;
  // The message may be shorter than `bytes`.
  virtual void receive(RoundId round, int rank, void* data, std::size_t bytes, Owner owner) = 0;
  // Waits for the round's messages so far.
  virtual void wait(RoundId round) = 0;
  virtual void end_round(RoundId round) = 0;
  // False once the round has ended, or a failure has dropped it.
  virtual bool is_open(RoundId round) const = 0;

  // Neither of these waits. The first marks the start of a collective call. The second tells the
  // other ranks of its error, unless they already know that the call has failed. One error may
  // be announced to several groups, which are then listed, so that a rank in two throws only once.
  virtual void begin_call() = 0;
  virtual void announce(const std::exception_ptr& error,
                        std::span<const std::shared_ptr<ProcessGroup>> groups) noexcept = 0;

  // Whether messages may lie in the memory of that kind of device.
  virtual bool takes_memory_of(DeviceKind kind) const = 0;
  // From now on they may lie on this device, which must be current whenever they move.
  virtual void use_memory_of(Backend& device) = 0;

 private:
  Placement placement_;
};

// The messages of one step, which share their memory's owner.
class Round {
 public:
  Round(ProcessGroup& group, ProcessGroup::Owner owner, Signature signature = {})
      : group_(&group), id_(group.begin_round(signature)), owner_(std::move(owner)) {}

  void send(int rank, const void* data, std::size_t bytes) const {
    group_->send(id_, rank, data, bytes, owner_);
  }
  void receive(int rank, void* data, std::size_t bytes) const {
    group_->receive(id_, rank, data, bytes, owner_);
  }
  void wait() const { group_->wait(id_); }
  void finish() const {
    wait();
    group_->end_round(id_);
  }
  bool is_open() const { return group_->is_open(id_); }

 private:
  ProcessGroup* group_;
  ProcessGroup::RoundId id_;
  ProcessGroup::Owner owner_;
};

// Runs this rank's part of a collective call. If that throws, the others will not wait for it in
// vain. A null group is one process.
template <class Body>
auto collectively(ProcessGroup* group, const Body& body) {
  if (group != nullptr) group->begin_call();
  try {
    return body();
  } catch (...) {
    if (group != nullptr) group->announce(std::current_exception(), {});
    throw;
  }
}

// The CPU threads that a rank may use without crowding its neighbours. They are the same in any
// group.
int threads_of(const ProcessGroup* group);

}  // namespace ferrule::detail
