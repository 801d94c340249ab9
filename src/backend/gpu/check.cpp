#include <algorithm>
#include <array>
#include <ferrule/backend/gpu/check.hpp>

namespace ferrule::detail {
namespace {

// The statuses after which, by the vendors' manuals, every further call fails.
constexpr std::array poisonous{
    gpu::error_shut_down,
    FERRULE_GPU_NAME(ErrorIllegalAddress),
    FERRULE_GPU_NAME(ErrorLaunchFailure),
    FERRULE_GPU_NAME(ErrorAssert),
    FERRULE_GPU_PICK(cudaErrorLaunchTimeout, hipErrorLaunchTimeOut),
    FERRULE_GPU_PICK(cudaErrorECCUncorrectable, hipErrorECCNotCorrectable),
#if defined(FERRULE_WITH_CUDA)
    cudaErrorHardwareStackError,
    cudaErrorIllegalInstruction,
    cudaErrorMisalignedAddress,
    cudaErrorInvalidAddressSpace,
    cudaErrorInvalidPc,
    cudaErrorMpsClientTerminated,
    cudaErrorExternalDevice,
#if CUDART_VERSION >= 12080
    cudaErrorContained,
    cudaErrorTensorMemoryLeak,
#endif
#endif
};

}  // namespace

StatusFacts StatusTraits<gpu::Status>::describe(gpu::Status status) {
  (void)gpu::get_last_error();
  return {gpu::get_error_name(status), status == gpu::error_out_of_memory,
          std::ranges::find(poisonous, status) != poisonous.end()};
}

void throw_status(const StatusFacts& facts, const char* call, Place place) {
  if (!facts.out_of_resources) throw DeviceError(call, place, facts.name, facts.poisons_device);
  throw OutOfMemory(std::string(place.file) + ":" + std::to_string(place.line) +
                    ": out of memory: " + call + " failed with " + facts.name);
}

}  // namespace ferrule::detail
