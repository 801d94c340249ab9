#pragma once

#include <ferrule/parallel/layout.hpp>
#include <ferrule/runtime/detail/launch.hpp>

namespace ferrule::detail {

// An argument that tells a reduction's kernel and finish which of several batches they work on.
struct Batch {
  using Parameter = int;
  int number;  // of the first
  int count;   // in this launch

  Batch bind(Launch& launch) const {
    launch.set_batches(count);
    return *this;
  }

  FERRULE_INLINE int open(Opening /*opening*/) const {
#if FERRULE_DEVICE_PASS && FERRULE_GPU_COMPILER
    return number + static_cast<int>(blockIdx.x % count);
#else
    return number;
#endif
  }
};

// Has start(batch) queue `count` independent reductions with a finish. A GPU runs them in one
// launch, side by side, so that what they all read comes from its cache.
template <class Start>
void in_batches(Context& ctx, const Layout& layout, int count, const Start& start) {
  // Ranks on different devices must send the same messages.
  if (runs_gpu_kernels(ctx) && !is_distributed(layout)) return start(Batch{0, count});
  for (int number = 0; number < count; ++number) start(Batch{number, 1});
}

}  // namespace ferrule::detail
