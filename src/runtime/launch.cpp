#include <algorithm>
#include <cstring>
#include <ferrule/runtime/detail/launch.hpp>
#include <utility>

#include "runtime/context_state.hpp"
#include "runtime/environment.hpp"
#include "runtime/grid_mailbox.hpp"
#include "runtime/profiler.hpp"
#include "runtime/storage.hpp"

namespace ferrule::detail {
namespace {

Intent merged(Intent a, Intent b) { return a == b ? a : Intent::update; }

// A graph needs the old contents only if its first use of an array does.
void add_to_graph(std::vector<RecordedRequest>& recorded, const Request& request) {
  for (RecordedRequest& earlier : recorded) {
    if (earlier.storage.get() != request.storage) continue;
    if (reads(earlier.intent)) earlier.intent = merged(earlier.intent, request.intent);
    return;
  }
  recorded.push_back(
      {request.storage->shared_from_this(), request.intent, request.storage->generation()});
}

std::string place_of(const LaunchInfo& info) {
  const std::string_view file = info.place.file;
  return std::string(file.substr(file.rfind('/') + 1)) + ":" + std::to_string(info.place.line);
}

// Runs a kernel as an entry of the profile and a range of the vendor's profiler.
template <class Run>
void run_profiled(Queue& queue, const LaunchInfo& info, const std::vector<Request>& requests,
                  const Run& run) {
  Index bytes = 0;
  for (const Request& request : requests) {
    bytes +=
        static_cast<Index>(request.storage->bytes()) * (request.intent == Intent::update ? 2 : 1);
  }
  const std::string name = *info.label != 0 ? info.label : "kernel at " + place_of(info);
  const Timed timed(queue, [&](Profiler& profiler) {
    profiler.begin(name, {.flops = info.flops, .bytes = info.bytes >= 0 ? info.bytes : bytes});
  });
  queue.backend().push_range(name.c_str());
  const std::shared_ptr<void> pop(nullptr, [&](void*) { queue.backend().pop_range(); });
  run();
}

void keep_only_finish(CpuTask& task, const Bytes& value) { task.keep_only_finish(value.data()); }

void keep_only_finish(GpuTask& task, const Bytes& value) {
  task.size = 0;
  std::memcpy(task.identity, value.data(), value.size());
}

// For FERRULE_SYNCHRONOUS: a crash is blamed on the launch that caused it.
void wait_for_launch(Queue& queue, const LaunchInfo& info) {
  try {
    queue.wait(queue.submitted());
  } catch (const DeviceError& error) {
    throw DeviceError(
        *info.label != 0 ? "the kernel '" + std::string(info.label) + "'" : "the kernel",
        info.place, error.status(), error.poisoned());
  }
  if (queue.epoch()->failed()) queue.epoch()->deliver();
}

}  // namespace

bool launches_are_synchronous() {
  static const bool is_set = environment_switch("FERRULE_SYNCHRONOUS");
  return is_set;
}

bool is_watched(const Context& ctx) {
  return launches_are_synchronous() || state_of(ctx).queue->profiler();
}

Launch::Launch(Context& ctx, const LaunchInfo& info, bool to_host)
    : state_(state_of(ctx)), info_(info), to_host_(to_host) {
  if (state_.launching) throw UsageError("a kernel cannot launch work on its own context");
  if (to_host) require_not_recording("wait for a reduction's value");
  if (state_.recorded == nullptr) {
    require_not_recording("use another context");
    state_.queue->recover_if_delivered();
  }
  if (info.group != nullptr) info.group->begin_call();
  state_.requests.clear();
  state_.launching = true;
}

Launch::~Launch() { state_.launching = false; }

void* Launch::acquire(Storage* storage, Intent intent) {
  const int position = arrays_++;
  if (storage == nullptr) return nullptr;
  Queue& queue = *state_.queue;
  void* address = collectively(info_.group, [&] {
    return state_.recorded != nullptr ? storage->address(queue) : storage->acquire(&queue, intent);
  });
  const auto earlier = std::ranges::find(state_.requests, storage, &Request::storage);
  if (earlier == state_.requests.end()) {
    state_.requests.push_back({storage, intent, address, position});
  } else {
    earlier->intent = merged(earlier->intent, intent);
  }
  return address;
}

bool runs_gpu_kernels(const Context& ctx) {
  const DeviceKind kind = state_of(ctx).queue->backend().kind();
  return kind == DeviceKind::cuda || kind == DeviceKind::hip;
}

template <class Task>
void Launch::submit_task(Task& task, Index size) {
  collectively(info_.group, [&] {
    if (info_.group != nullptr && joiner_.value_bytes > 0) return reduce_over_ranks(task, size);
    if (to_host_) state_.joined_result.clear();
    run(task, nullptr);
  });
}

// The items run first, the host joins the ranks' subtrees, and then the finish runs.
template <class Task>
void Launch::reduce_over_ranks(Task& task, Index size) {
  require_not_recording("reduce over several ranks");
  Queue& queue = *state_.queue;
  SubtreeValues& subtrees = state_.parts[info_.part];
  subtrees.reset(queue, info_, size, joiner_.value_bytes);
  if (size > 0) {
    run(task, &subtrees);
  } else {
    commit();
  }
  if (!info_.is_last_part) return;

  queue.wait(queue.submitted());
  if (queue.epoch()->failed()) queue.epoch()->deliver();
  Bytes value = join_ranks(info_, std::span(state_.parts, info_.part + 1), joiner_);
  if (to_host_) {
    state_.joined_result = std::move(value);
    return;
  }
  for (Request& request : state_.requests) {
    if (writes(request.intent)) request.intent = Intent::update;
    request.storage->acquire(&queue, request.intent);
  }
  keep_only_finish(task, value);
  info_.first = info_.flops = info_.bytes = 0;
  run(task, nullptr);
}

template <class Task>
void Launch::run(Task& task, SubtreeValues* subtrees) {
  Queue& queue = *state_.queue;
  const void* gate = to_host_ ? nullptr : acquire(state_.gate, Intent::read);
  state_.written.clear();
  for (const Request& request : state_.requests) {
    if (!writes(request.intent)) continue;
    state_.written.push_back({request.address, request.storage->bytes(), request.position,
                              request.intent == Intent::write});
  }
  const bool record = state_.recorded != nullptr;
  const auto start = [&] {
    queue.run(task, {info_, static_cast<const int*>(gate), to_host_ && subtrees == nullptr, record,
                     state_.written, subtrees});
  };
  if (!record && queue.profiler()) {
    run_profiled(queue, info_, state_.requests, start);
  } else {
    start();
  }
  if (record) {
    for (const Request& request : state_.requests) add_to_graph(*state_.recorded, request);
    if (info_.group != nullptr) state_.recorded_groups.insert(info_.group->shared_from_this());
  } else {
    commit();
  }
}

void Launch::commit() {
  Queue& queue = *state_.queue;
  const Ticket ticket = queue.advance();
  for (const Request& request : state_.requests) {
    request.storage->commit(&queue, ticket, request.intent);
  }
  if (info_.group != nullptr) queue.epoch()->involve(*info_.group, ticket);
  if (to_host_) state_.result_ticket = ticket;
  ++queue.backend().counters().launches;
  if (launches_are_synchronous()) wait_for_launch(queue, info_);
}

void Launch::submit(CpuTask& task) { submit_task(task, task.size()); }

void Launch::submit(GpuTask task) { submit_task(task, task.size); }

void collect_result(Context& ctx, void* value, std::size_t bytes) {
  const ContextState& state = state_of(ctx);
  if (!state.joined_result.empty()) {
    std::memcpy(value, state.joined_result.data(), bytes);
  } else if (!state.queue->read_result(state.result_ticket, value, bytes)) {
    state.queue->epoch()->deliver();
  }
}

Gate::Gate(Context& ctx, Storage* flag) : state_(state_of(ctx)), enclosing_(state_.gate) {
  state_.gate = flag;
}

Gate::~Gate() { state_.gate = enclosing_; }

bool gate_is_closed(Context& ctx) {
  const Pin flag(state_of(ctx).gate, Intent::read, nullptr);
  return flag.data() != nullptr && *static_cast<const int*>(flag.data()) != 0;
}

SetUpScope::SetUpScope(Context& ctx)
    : ungated_(ctx, nullptr),
      state_(state_of(ctx)),
      recorded_(std::exchange(state_.recorded, nullptr)),
      recording_(std::exchange(recording_context(), nullptr)) {}

SetUpScope::~SetUpScope() {
  state_.recorded = recorded_;
  recording_context() = recording_;
}

bool prefers_one_thread(const Context& ctx, Index items) {
  return items <= state_of(ctx).queue->most_serial_items();
}

int most_cooperative_teams(const Context& ctx) {
  return state_of(ctx).queue->most_cooperative_teams();
}

GridMailbox* grid_mailbox(const Context& ctx) { return state_of(ctx).queue->grid_mailbox(); }

Storage* scratch_storage(Context& ctx, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  std::shared_ptr<Storage>& scratch = state_of(ctx).scratch;
  if (!scratch || scratch->bytes() < bytes) scratch = std::make_shared<Storage>(bytes);
  return scratch.get();
}

bool is_recording(const Context& ctx) { return state_of(ctx).recorded != nullptr; }

}  // namespace ferrule::detail
