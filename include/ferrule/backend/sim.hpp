#pragma once

#include <ferrule/runtime/context.hpp>

/// Faults on demand, for testing how a program recovers. Each needs a `sim` context, strikes once,
/// and is called off by k = 0.
namespace ferrule::sim {

/// The context's k-th allocation from now throws `OutOfMemory`.
void fail_allocation(Context& ctx, Index k);

/// The context's k-th launch or replay from now throws `DeviceError`.
void fail_launch(Context& ctx, Index k);

}  // namespace ferrule::sim

namespace ferrule::detail {

// The k-th recording from now on a `sim` context is invalidated after its first kernel.
void invalidate_recording(Context& ctx, Index k);

// Like a GPU's runtime, `sim` has a current device for each thread. This is its ordinal.
int current_sim_device();

}  // namespace ferrule::detail
