#include "solve/batch_runner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solve/progress_channel.hpp"

namespace ferrule::detail {
namespace {

// Whether, at its recent rate, the run will stop within `more` iterations.
bool likely_to_stop(const Progress& before, const Progress& now, Index more) {
  if (now.iterations == before.iterations) return false;
  const double share =
      static_cast<double>(more) / static_cast<double>(now.iterations - before.iterations);
  return now.residual * std::pow(now.residual / before.residual, share) <= now.target;
}

}  // namespace

BatchRunner::BatchRunner(const Plan& plan, std::function<void(Context&, int)> iterate)
    : plan_(plan), iterate_(std::move(iterate)), graph_([this](Context& ctx) {
        for (int k = 0; k < plan_.batch; ++k) iterate_(ctx, k);
      }) {}

// Returns how many iterations it queued.
Index BatchRunner::queue_batch(Context& ctx, Index done_in_run, Index most) {
  // The first batch is not recorded: a short solve then needs no graph, and a long one records
  // while the device works.
  const bool is_aligned = !plan_.whole_run || done_in_run == 0;
  if (batches_queued_++ > 0 && plan_.recordable && !is_watched(ctx) && is_aligned &&
      most >= plan_.batch) {
    graph_.replay(ctx);
    return plan_.batch;
  }
  const Index count = std::min<Index>(plan_.batch, most);
  for (Index k = 0; k < count; ++k)
    iterate_(ctx, plan_.whole_run ? static_cast<int>(done_in_run + k) : 0);
  return count;
}

Progress BatchRunner::run(Context& ctx, const Scalar<Progress>& progress, const Progress& start,
                          const Watch& watch) {
  const Gate gate(ctx, storage_of(array_of(progress)));
  Index queued = start.iterations;
  const auto queue_more = [&] {
    Index most = start.limit - queued;
    if (plan_.watch_every > 0)
      most = std::min(most, plan_.watch_every - queued % plan_.watch_every);
    queued += queue_batch(ctx, queued - start.iterations, most);
  };
  // A GPU is kept one batch ahead, so that it need not wait for the host.
  const bool may_run_ahead = runs_gpu_kernels(ctx) && plan_.recordable && plan_.watch_every == 0;
  Progress before = start;
  Progress now = start;
  queue_more();
  for (;;) {
    request_progress(ctx, progress);
    const bool runs_ahead = may_run_ahead && queued < start.limit && batches_queued_ > 1 &&
                            !likely_to_stop(before, now, queued - now.iterations);
    if (runs_ahead) queue_more();
    before = std::exchange(now, receive_progress(ctx));
    if (plan_.watch_every > 0 && !watch(now) &&
        !(now.has_stopped != 0 && now.reason == Reason::converged)) {
      now.stop(Reason::stopped);
    }
    if (plan_.interrupt) {
      const Gate ungated(ctx, nullptr);
      plan_.interrupt();
    }
    if (now.has_stopped != 0) return now;
    if (!runs_ahead) queue_more();
  }
}

}  // namespace ferrule::detail
