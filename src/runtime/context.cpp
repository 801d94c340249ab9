#include <ferrule/runtime/context.hpp>
#include <ferrule/runtime/detail/device_scope.hpp>

#include "runtime/context_state.hpp"
#include "runtime/format_text.hpp"
#include "runtime/profiler.hpp"

namespace ferrule {

using detail::Queue;

namespace {

void finish_all(Queue& queue) {
  queue.recover_if_delivered();
  // A fresh ticket covers what the user's own code has put on the stream.
  queue.wait(queue.advance());
  if (queue.epoch()->failed()) queue.epoch()->deliver();
}

std::shared_ptr<Queue> make_queue(Device device, const ContextOptions& options) {
  constexpr int max_threads = 4096;
  if (options.threads < 0 || options.threads > max_threads) {
    throw UsageError(detail::format_text("a context cannot have {} threads; the limit is {}",
                                         options.threads, max_threads));
  }
  return detail::backend_of(device).make_queue(options);
}

}  // namespace

detail::ContextState::~ContextState() {
  try {
    finish_all(*queue);
  } catch (const std::exception&) {
    if (!queue->has_shut_down()) report_unseen_error();
  }
  while (const auto profiler = queue->profiler()) profiler->stop();
  const DeviceScope scope(queue->backend());
  attachments.clear();
  queue->end_context();
}

Context::Context() : Context(Device()) {}

Context::Context(std::string_view device, const ContextOptions& options)
    : Context(Device(device), options) {}

Context::Context(Device device, const ContextOptions& options)
    : Context(make_queue(device, options)) {}

Context::Context(std::shared_ptr<Queue> queue)
    : state_(std::make_unique<detail::ContextState>(std::move(queue))) {
  detail::profile_if_asked(*state_->queue);
}

Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

detail::ContextState& detail::state_of(const Context& ctx) {
  if (!ctx.state_) throw UsageError("a context was used after it had been moved from");
  ctx.state_->maker.require_this_one("a context");
  return *ctx.state_;
}

Device Context::device() const { return Device(detail::state_of(*this).queue->backend()); }

void Context::synchronize() {
  detail::require_not_recording("wait");
  finish_all(*detail::state_of(*this).queue);
}

void Context::throw_if_failed() {
  Queue& queue = *detail::state_of(*this).queue;
  queue.recover_if_delivered();
  queue.note_finished(0);
  if (queue.epoch()->failed()) queue.epoch()->deliver();
}

struct Event::State {
  std::shared_ptr<Queue> queue;
  std::shared_ptr<detail::Epoch> epoch;
  std::shared_ptr<detail::Marker> marker;
  detail::Ticket ticket;
};

Event::Event(Context& ctx) {
  detail::require_not_recording("make an event");
  const std::shared_ptr<Queue>& queue = detail::state_of(ctx).queue;
  queue->recover_if_delivered();
  state_ = std::make_shared<const State>(
      State{queue, queue->epoch(), queue->mark(), queue->submitted()});
}

bool Event::ready() const { return state_->marker->ready(); }

void Event::wait() const {
  detail::require_not_recording("wait");
  state_->marker->wait();
  state_->queue->note_finished(state_->ticket);
  if (state_->epoch->failed_by(state_->ticket)) state_->epoch->deliver();
}

double Event::seconds_since(const Event& start) const {
  if (&state_->queue->backend() != &start.state_->queue->backend()) {
    throw UsageError("events of different devices have no common clock");
  }
  start.wait();
  wait();
  return state_->marker->seconds_since(*start.state_->marker);
}

void Context::wait_for(const Event& event) {
  detail::require_not_recording("wait");
  Queue& queue = *detail::state_of(*this).queue;
  if (&queue.backend() == &event.state_->queue->backend()) {
    queue.wait_for(event.state_->marker);
  } else {
    event.state_->marker->wait();
  }
}

}  // namespace ferrule
