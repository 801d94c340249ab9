#pragma once

#include <ferrule/parallel/scalar.hpp>
#include <ferrule/runtime/graph.hpp>
#include <functional>

#include "krylov/progress.hpp"

namespace ferrule::detail {

// Where the device stands still while a run is watched.
struct Pauses {
  // Unless this is zero, it does after each interval, and one ends at each multiple.
  Index every = 0;
  // It does after this iteration. The watch may move it on.
  Index checkpoint = no_index;

  // The most iterations that may be queued after these.
  Index room_after(Index queued) const {
    return smaller(checkpoint - queued, every > 0 ? every - queued % every : no_index);
  }
};

// Queues a method's iterations, an interval at a time, until the device says that the run has
// stopped.
class Runner {
 public:
  // The host sees the progress at least this often, and the device is at most as far ahead.
  static constexpr Index longest_lag = 48;

  // What the length of an interval rests on.
  struct Work {
    int longest_run;
    Index rows;     // on all ranks
    Index entries;  // of the operator, or zero if that is unknown
    bool has_map;   // as its preconditioner
    bool is_distributed;
    bool is_recordable;
    bool can_be_interrupted;
  };

  // Sees the state after each interval, ungated. Returning false stops the run.
  using Watch = std::function<bool(const Progress&)>;

  // The two functions are the method's.
  Runner(Context& ctx, const Work& work, std::function<void(Context&, int)> iterate,
         std::function<bool(Context&, Index)> iterate_in_one_launch);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() = default;

  // `start` is what `progress` holds. Returns what it holds in the end.
  Progress run(Context& ctx, const Scalar<Progress>& progress, const Progress& start,
               const Pauses& pauses, const Watch& watch);

  // Shows the state to the watch, and stops it if that says so.
  static void show(Context& ctx, Progress& now, const Watch& watch);

 private:
  Index queue_interval(Context& ctx, Index done_in_run, Index most);

  int longest_run_;
  int interval_;
  bool uses_graph_;
  std::function<void(Context&, int)> iterate_;
  std::function<bool(Context&, Index)> iterate_in_one_launch_;
  Graph graph_;
  Index intervals_queued_ = 0;
};

}  // namespace ferrule::detail
