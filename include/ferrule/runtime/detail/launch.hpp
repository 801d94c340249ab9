#pragma once

#include <ferrule/portable/interval.hpp>
#include <ferrule/runtime/context.hpp>
#include <ferrule/runtime/detail/cpu_task.hpp>
#include <ferrule/runtime/detail/gpu_task.hpp>
#include <ferrule/runtime/detail/storage_handle.hpp>
#include <vector>

namespace ferrule::detail {

class ProcessGroup;

// A reduction over several ranks may be launched in this many parts, which wait only once.
inline constexpr int max_parts = 3;

inline constexpr int max_dimensions = 4;

// What a launch says about itself.
struct LaunchInfo {
  const char* label = "";
  Place place;
  Index flops = 0;
  Index bytes = -1;  // or worked out from the arrays
  Index first = 0;   // item
  int dimensions = 1;
  Interval sides[max_dimensions]{1, 1, 1, 1};  // of a box, with the slowest first

  // Only where each item is a team:
  int members = 0;  // on a GPU
  Index scratch_bytes = 0;
  bool is_cooperative = false;  // all teams run at once, and may wait for each other

  // Only for a range over several ranks:
  ProcessGroup* group = nullptr;
  Index origin = 0;  // the global index of item 0
  Index global_size = 0;
  int part = 0;
  bool is_last_part = true;
};

// A reduction's operator, for joining ranks' values on the host. They need not be aligned.
struct Joiner {
  std::size_t value_bytes = 0;
  const void* reduction = nullptr;
  const void* identity = nullptr;
  void (*join)(const void* reduction, void* left, const void* right) = nullptr;
  void (*make_global)(void* value, Index origin) = nullptr;
  const char* type_name = "";  // of the value and the operator, which all ranks must share
};

class SubtreeValues;

// One operation on a context: acquire its arrays, then submit it. The arrays count as written only
// once the submission has succeeded.
class Launch {
 public:
  // With `to_host`, the operation is a reduction whose value `collect_result` will fetch.
  Launch(Context& ctx, const LaunchInfo& info, bool to_host = false);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  // Returns the storage's address on this device, after queueing the copies and waits it needs.
  void* acquire(Storage* storage, Intent intent);

  // See `Batch`.
  void set_batches(int count) { batches_ = count; }
  int batches() const { return batches_; }

  // Makes the operation a reduction.
  void set_joiner(const Joiner& joiner) { joiner_ = joiner; }

  void submit(CpuTask& task);
  void submit(GpuTask task);
  // In place of `submit`, after a back end has put the operation on the stream by itself.
  void commit();

 private:
  template <class Task>
  void submit_task(Task& task, Index size);
  template <class Task>
  void reduce_over_ranks(Task& task, Index size);
  template <class Task>
  void run(Task& task, SubtreeValues* subtrees);

  ContextState& state_;
  LaunchInfo info_;
  bool to_host_;
  int batches_ = 1;
  int arrays_ = 0;
  Joiner joiner_;
};

// Waits for the context's latest reduction to the host, and copies out its value.
void collect_result(Context& ctx, void* value, std::size_t bytes);

// While it lives, the context's kernels do nothing if the `int` at the start of the storage is
// nonzero when their turn comes. Only a reduction's finish or a one-item kernel may change that
// `int`. Reductions to the host always run.
class Gate {
 public:
  // A null storage lifts the enclosing gate.
  Gate(Context& ctx, Storage* flag);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

 private:
  ContextState& state_;
  Storage* enclosing_;
};

// Whether the current gate would stop a kernel. It waits for the device.
bool gate_is_closed(Context& ctx);

bool is_recording(const Context& ctx);
bool runs_gpu_kernels(const Context& ctx);
// Whether FERRULE_SYNCHRONOUS is set.
bool launches_are_synchronous();
// Whether the user wants to see each launch, which a graph would hide.
bool is_watched(const Context& ctx);

struct RecordedRequest;

// While it lives, launches run at once, even under a gate or while a graph records. It is for
// lazy set-up, which a replay need not repeat.
class SetUpScope {
 public:
  explicit SetUpScope(Context& ctx);
  SetUpScope(const SetUpScope&) = delete;
  SetUpScope& operator=(const SetUpScope&) = delete;
  ~SetUpScope();

 private:
  Gate ungated_;
  ContextState& state_;
  std::vector<RecordedRequest>* recorded_;
  ContextState* recording_;
};

// Whether that many cheap items are best left to one thread.
bool prefers_one_thread(const Context& ctx, Index items);

// At least `bytes` that belong to the context, for passing values from one kernel to the next.
Storage* scratch_storage(Context& ctx, std::size_t bytes);

}  // namespace ferrule::detail
