#pragma once

#include <ferrule/backend/gpu/runtime.hpp>

#include "runtime/queue.hpp"

namespace ferrule::detail {

// Tells the record which ticket the graph that follows runs under.
void announce_replay(gpu::Stream stream, FailureRecord* record, Ticket ticket);

// Fails `heir` at `heir_ticket` if `source` has failed by `source_ticket`.
void inherit_failure_on_device(gpu::Stream stream, FailureRecord* heir, Ticket heir_ticket,
                               const FailureRecord* source, Ticket source_ticket);

}  // namespace ferrule::detail
