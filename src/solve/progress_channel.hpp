#pragma once

#include <ferrule/parallel/scalar.hpp>

#include "solve/progress.hpp"

namespace ferrule::detail {

// These pass a run's state between host and device through kernels, which is quicker than a copy.

void send_progress(Context& ctx, const Progress& value, Scalar<Progress>& progress);

// Work may be queued between the two, but no other reduction to the host.
void request_progress(Context& ctx, const Scalar<Progress>& progress);
Progress receive_progress(Context& ctx);

}  // namespace ferrule::detail
