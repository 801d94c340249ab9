#include "backend/gpu/failure_kernels.hpp"

#include <ferrule/backend/gpu/check.hpp>

namespace ferrule::detail {
namespace {

FERRULE_KERNEL void announce(FailureRecord* record, Ticket ticket) {
  record->replay_ticket = ticket;
  // The kernel that failed may be in this graph, and must not take the failure for its own.
  if (record->launch != 0) record->launch = finished_launch;
}

FERRULE_KERNEL void inherit(FailureRecord* heir, Ticket heir_ticket, const FailureRecord* source,
                            Ticket source_ticket) {
  if (heir->launch != 0 || source->ticket == 0 || source->ticket > source_ticket) return;
  copy_text(heir->message, source->message);
  copy_text(heir->file, source->file);
  heir->line = source->line;
  heir->index = source->index;
  heir->ticket = heir_ticket;
  heir->launch = finished_launch;
  *static_cast<volatile int*>(heir->host_flag) = 1;
}

template <class... Parameters>
void launch_one_thread(gpu::Stream stream, void (*kernel)(Parameters...), Parameters... values) {
  void* arguments[] = {static_cast<void*>(&values)...};
  FERRULE_CHECK(gpu::launch_kernel(reinterpret_cast<const void*>(kernel), dim3(1), dim3(1),
                                   arguments, std::size_t{0}, stream));
}

}  // namespace

void announce_replay(gpu::Stream stream, FailureRecord* record, Ticket ticket) {
  launch_one_thread(stream, announce, record, ticket);
}

void inherit_failure_on_device(gpu::Stream stream, FailureRecord* heir, Ticket heir_ticket,
                               const FailureRecord* source, Ticket source_ticket) {
  launch_one_thread(stream, inherit, heir, heir_ticket, source, source_ticket);
}

}  // namespace ferrule::detail
