#include <omp.h>

#include <ferrule/runtime/communicator.hpp>
#include <optional>

#include "runtime/backend.hpp"
#include "runtime/collectives.hpp"
#include "runtime/environment.hpp"
#include "runtime/fork.hpp"
#include "runtime/node_share.hpp"

namespace ferrule {
namespace {

Device share_of_devices(std::string_view name, int rank_on_node) {
  const Device first(name);
  const std::string_view asked =
      name == "auto" ? detail::environment_value("FERRULE_DEVICE") : name;
  if (first.kind() == DeviceKind::host || asked.find(':') != std::string_view::npos) return first;
  if (first.kind() == DeviceKind::sim) {
    return Device(detail::sim_backend(rank_on_node % detail::sim_device_count));
  }
  const std::vector<detail::Backend*>& present = detail::accelerators().present;
  return Device(*present[rank_on_node % present.size()]);
}

}  // namespace

int detail::threads_of(const ProcessGroup* /*group*/) {
  const int threads = usable_threads(omp_get_max_threads());
  if (!environment_value("OMP_NUM_THREADS").empty()) return threads;
  return smaller(threads, node_share().cores);
}

int Communicator::rank() const { return group_ ? group_->placement().rank : 0; }

int Communicator::size() const { return group_ ? group_->placement().ranks : 1; }

Context Communicator::make_context(std::string_view device, const ContextOptions& options) const {
  ContextOptions shared = options;
  if (shared.threads == 0) shared.threads = detail::threads_of(group_.get());
  std::optional<Context> ctx;
  together(
      [&] { ctx.emplace(share_of_devices(device, detail::node_share().rank_on_node), shared); });
  return std::move(*ctx);
}

void Communicator::together(const std::function<void()>& body) const {
  detail::collectively(group_.get(), [&] {
    body();
    detail::barrier(group_.get());
  });
}

}  // namespace ferrule
