#include "backend/gpu/gpu_backend.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

#include "backend/gpu/current_device.hpp"
#include "backend/gpu/gpu_queue.hpp"
#include "runtime/environment.hpp"

namespace ferrule::detail {
namespace {

Accelerators find_accelerators() {
  Accelerators found;
  int count = 0;
  const gpu::Status status = gpu::get_device_count(&count);
  if (status != gpu::success) {
    (void)gpu::get_last_error();
    found.why_none =
        std::string(gpu::get_error_string(status)) + " (" + gpu::get_error_name(status) + ")";
  } else if (count == 0) {
    found.why_none = "no GPU was found";
  }
  for (int ordinal = 0; ordinal < count; ++ordinal)
    found.present.push_back(new GpuBackend(ordinal));
  return found;
}

// A pool of our own, so that the user's keeps its settings. Some virtual GPUs have none.
gpu::MemoryPool make_pool(int ordinal) {
  int has_pools = 0;
  FERRULE_CHECK(gpu::device_get_attribute(&has_pools, gpu::attribute_memory_pools, ordinal));
  if (has_pools == 0 || environment_value("FERRULE_MEMORY_POOL") == "0") return nullptr;
  gpu::MemoryPool pool = nullptr;
  FERRULE_CHECK(gpu::pool_create(&pool, ordinal));
  FERRULE_CHECK(gpu::pool_set_release_threshold(pool, ~0ULL));
  return pool;
}

}  // namespace

const char* accelerator_kind_name() { return FERRULE_GPU_PICK("cuda", "hip"); }

const Accelerators& accelerators() {
  static const auto* const found = new Accelerators(find_accelerators());
  return *found;
}

void report_unless_poisoned(gpu::Status status, const char* call) noexcept {
  if (status == gpu::success || StatusTraits<gpu::Status>::describe(status).poisons_device) return;
  check_status_nothrow(status, call, Place::here());
}

GpuBackend::GpuBackend(int ordinal)
    : Backend(FERRULE_GPU_PICK(DeviceKind::cuda, DeviceKind::hip), ordinal,
              numbered_name(accelerator_kind_name(), ordinal)) {}

gpu::DeviceProperties GpuBackend::properties() const {
  gpu::DeviceProperties properties{};
  FERRULE_CHECK(gpu::get_device_properties(&properties, ordinal()));
  return properties;
}

std::string GpuBackend::description() const { return properties().name; }

Index GpuBackend::memory_bytes() const { return static_cast<Index>(properties().totalGlobalMem); }

double GpuBackend::peak_bytes_per_second() const {
  int kilohertz = 0;
  int bits = 0;
  FERRULE_CHECK(gpu::device_get_attribute(&kilohertz, gpu::attribute_memory_clock_khz, ordinal()));
  FERRULE_CHECK(gpu::device_get_attribute(&bits, gpu::attribute_memory_bus_bits, ordinal()));
  constexpr double transfers_per_cycle = 2;
  return transfers_per_cycle * 1e3 * kilohertz * bits / 8;
}

#if __has_include(<nvtx3/nvToolsExt.h>)
void GpuBackend::push_range(const char* name) { nvtxRangePushA(name); }
void GpuBackend::pop_range() { nvtxRangePop(); }
#else
void GpuBackend::push_range(const char* /*name*/) {}
void GpuBackend::pop_range() {}
#endif

std::optional<int> GpuBackend::make_current() noexcept {
  int previous = 0;
  // A failure here shows in the call that follows.
  if (gpu::get_device(&previous) != gpu::success || previous == ordinal()) return std::nullopt;
  return enter_device(ordinal()) ? std::optional(previous) : std::nullopt;
}

void GpuBackend::restore_current(int previous) noexcept { leave_device(previous); }

std::shared_ptr<Queue> GpuBackend::make_queue(const ContextOptions& /*options*/) {
  return make_queue_on(std::nullopt);
}

std::shared_ptr<Queue> GpuBackend::make_queue_on(std::optional<gpu::Stream> adopted) {
  const DeviceScope scope(*this);
  int current = 0;
  FERRULE_CHECK(gpu::get_device(&current));
  // The scope cannot say why it failed, as for a device that another process holds.
  if (current != ordinal()) FERRULE_CHECK(gpu::set_device(ordinal()));
  {
    const std::scoped_lock lock(mutex_);
    if (multiprocessors_ == 0) {
      pool_ = make_pool(ordinal());
      FERRULE_CHECK(
          gpu::device_get_attribute(&multiprocessors_, gpu::attribute_multiprocessors, ordinal()));
    }
  }
  return std::make_shared<GpuQueue>(*this, adopted);
}

std::shared_ptr<Mailbox> GpuBackend::lend_mailbox() {
  Mailbox* mailbox = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    if (spare_mailboxes_.empty()) {
      FERRULE_CHECK(gpu::malloc_host(&mailbox, sizeof(Mailbox), gpu::host_mapped));
    } else {
      mailbox = spare_mailboxes_.back();
      spare_mailboxes_.pop_back();
    }
  }
  *mailbox = {};
  return {mailbox, [this](Mailbox* returned) {
            const std::scoped_lock lock(mutex_);
            spare_mailboxes_.push_back(returned);
          }};
}

}  // namespace ferrule::detail
