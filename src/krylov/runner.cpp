#include "krylov/runner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "krylov/progress_channel.hpp"

namespace ferrule::detail {
namespace {

// Whether, at its recent rate, the run will stop within `more` iterations.
bool likely_to_stop(const Progress& before, const Progress& now, Index more) {
  if (now.iterations == before.iterations) return false;
  const double share =
      static_cast<double>(more) / static_cast<double>(now.iterations - before.iterations);
  return now.residual * std::pow(now.residual / before.residual, share) <= now.target;
}

// It changes no result. Ranks, which may be on different devices, must all take the same.
int choose_interval(Context& ctx, const Runner::Work& work) {
  // Long iterations need no long interval, and those after the stop are not quite free.
  if (work.is_distributed) return 4;
  const int usual = work.longest_run > 0           ? work.longest_run
                    : work.has_map                 ? 4
                    : work.rows > (Index{1} << 20) ? 8
                                                   : int{Runner::longest_lag / 2};
  if (!work.can_be_interrupted) return usual;
  // A function that is not recordable has the host wait at each iteration anyway.
  if (!work.is_recordable) return std::min(usual, 2);
  // The numbers that a device goes through in some tens of milliseconds.
  const Index budget = Index{1} << (runs_gpu_kernels(ctx) ? 33 : 25);
  const Index numbers =
      (work.entries + 10 * work.rows) * (work.has_map ? 8 : 1) + work.longest_run * work.rows;
  const Index affordable = budget / std::max<Index>(numbers, 1);
  // The late iterations of a cycle take twice the mean.
  return affordable >= usual ? usual : static_cast<int>(std::max<Index>(affordable / 2, 1));
}

}  // namespace

Runner::Runner(Context& ctx, const Work& work, std::function<void(Context&, int)> iterate,
               std::function<bool(Context&, Index)> iterate_in_one_launch)
    : longest_run_(work.longest_run),
      interval_(choose_interval(ctx, work)),
      uses_graph_(work.is_recordable && (longest_run_ == 0 || interval_ == longest_run_)),
      iterate_(std::move(iterate)),
      iterate_in_one_launch_(std::move(iterate_in_one_launch)),
      graph_([this](Context& target) {
        for (int k = 0; k < interval_; ++k) iterate_(target, k);
      }) {}

// Returns how many iterations it queued.
Index Runner::queue_interval(Context& ctx, Index done_in_run, Index most) {
  const bool is_first = intervals_queued_++ == 0;
  // Those after the stop then cost nothing.
  const Index together = std::min(longest_lag, most);
  if (together > 0 && iterate_in_one_launch_(ctx, together)) return together;
  // The first interval is not recorded: a short solve then needs no graph, and a long one records
  // while the device works. Another thread can spoil a recording, and the same launches then go out
  // one by one.
  const bool is_aligned = longest_run_ == 0 || done_in_run == 0;
  if (!is_first && uses_graph_ && !is_watched(ctx) && is_aligned && most >= interval_ &&
      try_replay(ctx, graph_)) {
    return interval_;
  }
  const Index count = std::min<Index>(interval_, most);
  for (Index k = 0; k < count; ++k)
    iterate_(ctx, longest_run_ > 0 ? static_cast<int>(done_in_run + k) : 0);
  return count;
}

void Runner::show(Context& ctx, Progress& now, const Watch& watch) {
  const Gate ungated(ctx, nullptr);
  if (!watch(now) && !(now.has_stopped != 0 && now.reason == Reason::converged))
    now.stop(Reason::stopped);
}

Progress Runner::run(Context& ctx, const Scalar<Progress>& progress, const Progress& start,
                     const Pauses& pauses, const Watch& watch) {
  const Gate gate(ctx, storage_of(array_of(progress)));
  Index queued = start.iterations;
  const auto queue_more = [&] {
    const Index most = std::min(start.limit - queued, pauses.room_after(queued));
    queued += queue_interval(ctx, queued - start.iterations, most);
  };
  // A GPU is kept one interval ahead, so that it need not wait for the host.
  const bool may_run_ahead = runs_gpu_kernels(ctx) && uses_graph_ && pauses.every == 0;
  Progress before = start;
  Progress now = start;
  queue_more();
  for (;;) {
    request_progress(ctx, progress);
    const bool runs_ahead = may_run_ahead && queued < std::min(start.limit, pauses.checkpoint) &&
                            intervals_queued_ > 1 &&
                            !likely_to_stop(before, now, queued - now.iterations);
    if (runs_ahead) queue_more();
    before = std::exchange(now, receive_progress(ctx));
    show(ctx, now, watch);
    if (now.has_stopped != 0) return now;
    if (!runs_ahead) queue_more();
  }
}

}  // namespace ferrule::detail
