#pragma once

#include <ferrule/parallel/scalar.hpp>

#include "krylov/progress.hpp"

namespace ferrule::detail {

// These pass a run's state between host and device through kernels, which is quicker than a copy.

void send_progress(Context& ctx, const Progress& value, Scalar<Progress>& progress);
// Changes the patience of a run that is under way.
void send_allowance(Context& ctx, Index allowance, Scalar<Progress>& progress);

// Work may be queued between the two, but no other reduction to the host.
void request_progress(Context& ctx, const Scalar<Progress>& progress);
Progress receive_progress(Context& ctx);

}  // namespace ferrule::detail
