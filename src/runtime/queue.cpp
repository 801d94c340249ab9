#include "runtime/queue.hpp"

#include <algorithm>

#include "runtime/buffer.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {

void Epoch::fail(Ticket ticket, const KernelError& error) {
  const std::scoped_lock lock(mutex_);
  if (failed()) return;
  error_ = std::make_unique<const KernelError>(error);
  failed_at_ = ticket;
}

void Epoch::deliver() {
  if (!delivered_.exchange(true)) tell_other_ranks();
  throw error();
}

void Epoch::involve(ProcessGroup& group, Ticket ticket) {
  const std::scoped_lock lock(mutex_);
  for (Involved& each : involved_) {
    if (each.group.lock().get() != &group) continue;
    each.latest_launch = ticket;
    return;
  }
  std::erase_if(involved_, [](const Involved& each) { return each.group.expired(); });
  involved_.push_back({group.weak_from_this(), ticket});
}

void Epoch::tell_other_ranks() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<ProcessGroup>> groups;
  for (const Involved& each : involved_) {
    const std::shared_ptr<ProcessGroup> group = each.group.lock();
    if (group && failed_by(each.latest_launch)) groups.push_back(group);
  }
  for (const auto& group : groups) group->announce(std::make_exception_ptr(error()), groups);
}

std::shared_ptr<void> Queue::allocate_pinned(std::size_t bytes) {
  return {allocate_on_host(bytes), std::free};
}

void Queue::run(CpuTask& /*task*/, const Submission& submission) {
  refuse_uncompiled(submission.info);
}

void Queue::refuse_uncompiled(const LaunchInfo& info) const {
  const Place& place = info.place;
  throw UsageError(
      format_text("{}:{}: this kernel was not compiled for {}; list its file in "
                  "ferrule_add_kernels(), or use a host context",
                  place.file, place.line, backend_.name()));
}

void Queue::run(const GpuTask& /*task*/, const Submission& /*submission*/) {
  throw UsageError(format_text("{} cannot run a GPU kernel", backend_.name()));
}

void Queue::wait(Ticket ticket) {
  if (!has_finished(ticket)) note_finished(finish(ticket));
}

void Queue::note_finished(Ticket ticket) {
  fetch_failure();
  set_finished(ticket);
}

void Queue::set_finished(Ticket ticket) {
  Ticket known = finished_;
  while (known < ticket && !finished_.compare_exchange_weak(known, ticket)) {
  }
}

std::shared_ptr<Epoch> Queue::epoch_from_any_thread() {
  const std::scoped_lock lock(mutex_);
  return epoch_;
}

std::shared_ptr<Profiler> Queue::locked_profiler() {
  const std::scoped_lock lock(mutex_);
  return profiler_;
}

void Queue::set_profiler(std::shared_ptr<Profiler> profiler) {
  const std::scoped_lock lock(mutex_);
  is_profiled_ = profiler != nullptr;
  profiler_.swap(profiler);
}

Queue::Followed& Queue::followed(Queue& other) {
  std::erase_if(followed_, [](const Followed& entry) { return entry.queue.expired(); });
  for (Followed& entry : followed_) {
    if (entry.queue.lock().get() == &other) return entry;
  }
  return followed_.emplace_back(Followed{other.weak_from_this()});
}

void Queue::follow(Queue& other, Ticket ticket, const std::shared_ptr<Epoch>& epoch) {
  if (&other == this) return;
  if (&other.backend_ != &backend_ || backend_.is_host()) other.wait(ticket);
  // The lock keeps `other` from clearing a failure between this check and its inheritance.
  const std::scoped_lock lock(other.failure_mutex_);
  const bool finished = other.has_finished(ticket);
  if (epoch && epoch->failed_by(ticket)) throw epoch->error();
  if (finished) return;
  Followed& entry = followed(other);
  if (entry.ordered < ticket) {
    order_after(other, ticket);
    entry.ordered = ticket;
    ++backend_.counters().stream_waits;
  }
  if (epoch && entry.inherited < ticket) {
    inherit_failure(other, ticket, epoch);
    entry.inherited = ticket;
    advance();
  }
}

void Queue::recover() {
  wait(submitted());
  const std::scoped_lock failure_lock(failure_mutex_);
  clear_failure();
  followed_.clear();
  auto fresh = std::make_shared<Epoch>();
  const std::scoped_lock epoch_lock(mutex_);
  epoch_ = std::move(fresh);
}

}  // namespace ferrule::detail
