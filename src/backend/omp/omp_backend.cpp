#include <omp.h>

#include <bit>
#include <cstring>
#include <ferrule/backend/omp/job.hpp>
#include <string>

#include "backend/cpu/cpu_queue.hpp"
#include "runtime/buffer.hpp"

namespace ferrule::detail {
namespace {

enum class Hardware : std::uint8_t { none, cpu, gpu };

// Both compilers fall back to the host in silence, which would not be the device asked for.
Hardware probe(int device) {
  Hardware found = Hardware::none;
#pragma omp target device(device) map(tofrom : found)
  if (omp_is_initial_device() == 0) found = FERRULE_DEVICE_PASS ? Hardware::gpu : Hardware::cpu;
  return found;
}

// Every operation is done before it returns.
class OmpQueue final : public CpuQueue {
 public:
  OmpQueue(Backend& backend, Hardware hardware)
      : CpuQueue(backend), hardware_(hardware), state_(allocate_scratch(sizeof(DeviceState))) {
    reset();
  }

  void* allocate(std::size_t bytes) override {
    // A CPU device would be granted more than there is.
    const bool fits =
        hardware_ == Hardware::gpu || static_cast<Index>(bytes) <= host_memory_bytes();
    void* data = fits ? omp_target_alloc(bytes, device()) : nullptr;
    if (data == nullptr) throw_out_of_memory(backend(), bytes);
    return data;
  }

  void release(void* data, std::size_t /*bytes*/) noexcept override {
    omp_target_free(data, device());
  }

  void zero(void* data, std::size_t bytes) override {
    auto* target = static_cast<unsigned char*>(data);
#pragma omp target teams distribute parallel for device(device()) is_device_ptr(target)
    for (std::size_t k = 0; k < bytes; ++k) target[k] = 0;
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    const int host = omp_get_initial_device();
    const int status =
        omp_target_memcpy(to, from, bytes, 0, 0, direction == Direction::to_host ? host : device(),
                          direction == Direction::to_device ? host : device());
    if (status != 0)
      throw DeviceError("omp_target_memcpy", Place::here(), std::to_string(status), false);
  }

 private:
  struct DeviceState {
    OffloadOutcome outcome;
    FailureRecord record;
  };

  int device() const { return backend().ordinal(); }

  // The runtime promises no alignment, so there is room to find it.
  DeviceState* state() const { return static_cast<DeviceState*>(aligned(state_.get())); }
  static void* aligned(void* data) {
    return static_cast<char*>(data) + (-reinterpret_cast<std::uintptr_t>(data) & 63);
  }

  std::shared_ptr<void> allocate_scratch(std::size_t bytes) {
    return {allocate(bytes + 64),
            [number = device()](void* data) { omp_target_free(data, number); }};
  }

  void reset() {
    DeviceState clean{};
    clean.record.host_flag = &state()->outcome.failed;
    copy(state(), &clean, sizeof clean, Direction::to_device);
  }

  // The kernel itself looks at the gate, which saves a copy.
  bool is_known_closed(const int* /*gate*/) override { return false; }

  std::optional<KernelError> run_items(const CpuTask& task, const Submission& submission,
                                       std::vector<ValueSlot>& scratch) override {
    constexpr Index all_scratch_bytes = Index{64} << 20;
    const Index scratch_bytes = submission.info.scratch_bytes;
    const Index team_threads =
        smaller(task.size(), divide_up(all_scratch_bytes, larger<Index>(scratch_bytes, 1)));
    const std::size_t bytes = team_threads * scratch_bytes +
                              2 * (task.size() / terms_per_omp_thread + 8) * task.value_bytes();
    if (bytes > partials_bytes_) {
      partials_ = allocate_scratch(bytes);
      partials_bytes_ = bytes;
    }
    OffloadJob job{device(),
                   hardware_ == Hardware::cpu,
                   omp_get_max_threads(),
                   &state()->record,
                   submission.gate,
                   &state()->outcome,
                   aligned(partials_.get()),
                   submission.info.first,
                   submission.subtrees != nullptr,
                   {},
                   team_threads};
    std::byte* subtrees = nullptr;
    if (job.is_in_subtrees) {
      subtrees = submission.subtrees->cut(std::countr_zero(std::uint64_t{partials_per_omp_thread}));
      job.cover = submission.subtrees->cover();
    }
    if (!task.offload(job)) refuse_uncompiled(submission.info);
    if (job.is_in_subtrees)
      copy(subtrees, job.partials, job.cover.count() * task.value_bytes(), Direction::to_host);
    OffloadOutcome outcome{};
    copy(&outcome, &state()->outcome, sizeof outcome, Direction::to_host);
    scratch.resize(1);
    std::memcpy(scratch.data(), outcome.value, sizeof outcome.value);
    if (outcome.failed == 0) return std::nullopt;
    FailureRecord failure;
    copy(&failure, &state()->record, sizeof failure, Direction::to_host);
    reset();
    return KernelError(failure.message, failure.file, failure.line, failure.index);
  }

  Hardware hardware_;
  std::shared_ptr<void> state_;
  std::shared_ptr<void> partials_;
  std::size_t partials_bytes_ = 0;
};

class OmpBackend final : public Backend {
 public:
  OmpBackend(int ordinal, Hardware hardware)
      : Backend(DeviceKind::omp, ordinal, numbered_name("omp", ordinal)), hardware_(hardware) {}

  std::string description() const override {
    return hardware_ == Hardware::gpu ? "a GPU, through OpenMP target"
                                      : "the CPU, through OpenMP target";
  }
  // OpenMP cannot tell a GPU's.
  Index memory_bytes() const override {
    return hardware_ == Hardware::gpu ? 0 : host_memory_bytes();
  }
  std::shared_ptr<Queue> make_queue(const ContextOptions& /*options*/) override {
    return std::make_shared<OmpQueue>(*this, hardware_);
  }

 private:
  Hardware hardware_;
};

Accelerators find_accelerators() {
  Accelerators found{{}, "OpenMP finds no device that this build has code for"};
  for (int ordinal = 0; ordinal < omp_get_num_devices(); ++ordinal) {
    const Hardware hardware = probe(ordinal);
    if (hardware == Hardware::none) break;
    found.present.push_back(new OmpBackend(ordinal, hardware));
  }
  return found;
}

}  // namespace

const char* accelerator_kind_name() { return "omp"; }

const Accelerators& accelerators() {
  static const auto* const found = new Accelerators(find_accelerators());
  return *found;
}

}  // namespace ferrule::detail
