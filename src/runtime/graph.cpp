#include <algorithm>
#include <ferrule/runtime/graph.hpp>
#include <string>
#include <utility>

#include "runtime/context_state.hpp"
#include "runtime/profiler.hpp"
#include "runtime/storage.hpp"

namespace ferrule {

using detail::ContextState;
using detail::Queue;
using detail::RecordedRequest;

ContextState*& detail::recording_context() {
  thread_local ContextState* context = nullptr;
  return context;
}

void detail::require_not_recording(const char* action) {
  if (recording_context() == nullptr) return;
  throw UsageError(std::string("cannot ") + action + " while a graph is recording");
}

struct Graph::State {
  std::function<void(Context&)> body;
  std::shared_ptr<Queue> queue;
  detail::Storage* gate = nullptr;
  std::vector<RecordedRequest> requests;
  std::set<std::shared_ptr<detail::ProcessGroup>> groups;
  std::shared_ptr<detail::Recording> recording;
  bool was_invalidated = false;

  bool is_current(const ContextState& context) const {
    return recording && queue == context.queue && gate == context.gate &&
           std::ranges::all_of(requests, [](const RecordedRequest& request) {
             return request.generation == request.storage->generation();
           });
  }

  void record(Context& ctx) {
    ContextState& context = detail::state_of(ctx);
    recording.reset();
    requests.clear();
    queue = context.queue;
    gate = context.gate;
    queue->begin_recording();
    context.recorded = &requests;
    detail::recording_context() = &context;
    const auto stop = [&] {
      context.recorded = nullptr;
      detail::recording_context() = nullptr;
      groups = std::exchange(context.recorded_groups, {});
      return queue->end_recording();
    };
    try {
      body(ctx);
    } catch (const DeviceError&) {
      was_invalidated = stop() == nullptr;
      throw;
    } catch (...) {
      stop();
      throw;
    }
    recording = stop();
    was_invalidated = recording == nullptr;
    if (was_invalidated) {
      throw DeviceError("recording a graph", Place::here(), "an invalidated capture", false);
    }
  }
};

Graph::Graph(std::function<void(Context&)> body) : state_(std::make_unique<State>()) {
  state_->body = std::move(body);
}

Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

void Graph::replay(Context& ctx) {
  if (!state_) throw UsageError("a graph was used after it had been moved from");
  state_->was_invalidated = false;
  if (detail::is_recording(ctx)) {
    state_->body(ctx);  // becomes part of the enclosing graph
    return;
  }
  detail::require_not_recording("use another context");
  Queue& queue = *detail::state_of(ctx).queue;
  queue.recover_if_delivered();
  if (!state_->is_current(detail::state_of(ctx))) state_->record(ctx);
  for (const RecordedRequest& request : state_->requests) {
    request.storage->acquire(&queue, request.intent);
  }
  {
    const detail::Timed timed(queue,
                              [](detail::Profiler& profiler) { profiler.begin("graph", {}); });
    queue.replay(state_->recording);
  }
  const detail::Ticket ticket = queue.advance();
  for (const RecordedRequest& request : state_->requests) {
    request.storage->commit(&queue, ticket, request.intent);
  }
  for (const auto& group : state_->groups) {
    group->begin_call();
    queue.epoch()->involve(*group, ticket);
  }
  ++queue.backend().counters().launches;
  if (detail::launches_are_synchronous()) ctx.synchronize();
}

bool detail::try_replay(Context& ctx, Graph& graph) {
  try {
    graph.replay(ctx);
    return true;
  } catch (const DeviceError&) {
    if (graph.state_->was_invalidated) return false;
    throw;
  }
}

}  // namespace ferrule
