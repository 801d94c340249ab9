#include "krylov/progress_channel.hpp"

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

namespace ferrule::detail {
namespace {

struct Assign {
  using IsScalarCode = void;
  Progress value;
  FERRULE_INLINE void operator()(Index /*i*/, Progress& progress) const { progress = value; }
};

struct SetAllowance {
  using IsScalarCode = void;
  Index allowance;
  FERRULE_INLINE void operator()(Index /*i*/, Progress& progress) const {
    progress.patience.allowance = allowance;
  }
};

struct Fetch {
  using IsScalarCode = void;
  FERRULE_INLINE Progress operator()(Index /*i*/, const Progress& progress) const {
    return progress;
  }
};

struct KeepLeft {
  FERRULE_INLINE Progress operator()(const Progress& left, const Progress& /*right*/) const {
    return left;
  }
};

}  // namespace

void send_progress(Context& ctx, const Progress& value, Scalar<Progress>& progress) {
  for_each(ctx, {1, "solve: begin"}, write(progress), Assign{value});
}

void send_allowance(Context& ctx, Index allowance, Scalar<Progress>& progress) {
  for_each(ctx, {1, "solve: patience"}, update(progress), SetAllowance{allowance});
}

void request_progress(Context& ctx, const Scalar<Progress>& progress) {
  start_reduce(ctx, {1, "solve: progress"}, true, Reduction{Progress{}, KeepLeft{}},
               Finish<Discard>{}, read(progress), Fetch{});
}

Progress receive_progress(Context& ctx) {
  Progress progress{};
  collect_result(ctx, &progress, sizeof progress);
  return progress;
}

}  // namespace ferrule::detail
