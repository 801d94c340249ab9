#pragma once

#include <ferrule/parallel/scalar.hpp>
#include <ferrule/runtime/graph.hpp>
#include <functional>

#include "solve/progress.hpp"

namespace ferrule::detail {

// Queues a method's iterations in batches until the device says that the run has stopped.
class BatchRunner {
 public:
  struct Plan {
    int batch;          // iterations in a graph
    bool recordable;    // otherwise the same launches go out one by one
    bool whole_run;     // one batch is the longest run, and iteration k differs from the others
    Index watch_every;  // iterations between calls of `watch`, or zero for none
    std::function<void()> interrupt;
  };

  // Sees the state after a batch. Returning false stops the run.
  using Watch = std::function<bool(const Progress&)>;

  BatchRunner(const Plan& plan, std::function<void(Context&, int)> iterate);
  BatchRunner(const BatchRunner&) = delete;
  BatchRunner& operator=(const BatchRunner&) = delete;
  ~BatchRunner() = default;

  // `start` is what `progress` holds. Returns what it holds in the end.
  Progress run(Context& ctx, const Scalar<Progress>& progress, const Progress& start,
               const Watch& watch);

 private:
  Index queue_batch(Context& ctx, Index done_in_run, Index most);

  Plan plan_;
  std::function<void(Context&, int)> iterate_;
  Graph graph_;
  Index batches_queued_ = 0;
};

}  // namespace ferrule::detail
