#pragma once

// One spelling of the CUDA and HIP runtimes. A function here takes the vendor's arguments and
// returns the vendor's status, which `FERRULE_CHECK` turns into an exception.

#include <cstddef>
#include <cstdint>
#include <ferrule/portable/annotations.hpp>

#if defined(FERRULE_WITH_HIP)
#include <ferrule/backend/gpu/hip_headers.hpp>
#define FERRULE_GPU_NAME(name) hip##name
#define FERRULE_GPU_PICK(cuda_name, hip_name) hip_name
#elif defined(FERRULE_WITH_CUDA)
#include <cuda_runtime_api.h>
#define FERRULE_GPU_NAME(name) cuda##name
#define FERRULE_GPU_PICK(cuda_name, hip_name) cuda_name
#else
#error "<ferrule/gpu.hpp> needs a Ferrule that was built with CUDA or HIP"
#endif

// HIP on NVIDIA defines its functions as static, and both vendors overload some, so an alias
// forwards its arguments. Pass `nullptr`, not 0, for a null pointer.
#define FERRULE_GPU_FUNCTION_OF(alias, cuda_name, hip_name)     \
  template <class... Arguments>                                 \
  [[nodiscard]] auto alias(Arguments... arguments) {            \
    return FERRULE_GPU_PICK(cuda_name, hip_name)(arguments...); \
  }
#define FERRULE_GPU_FUNCTION(alias, name) FERRULE_GPU_FUNCTION_OF(alias, cuda##name, hip##name)

namespace ferrule::gpu {

/// The runtime's status, and its common values.
using Status = FERRULE_GPU_NAME(Error_t);
inline constexpr Status success = FERRULE_GPU_NAME(Success);
inline constexpr Status error_not_ready = FERRULE_GPU_NAME(ErrorNotReady);
inline constexpr Status error_invalid_value = FERRULE_GPU_NAME(ErrorInvalidValue);
inline constexpr Status error_no_device = FERRULE_GPU_NAME(ErrorNoDevice);
inline constexpr Status error_insufficient_driver = FERRULE_GPU_NAME(ErrorInsufficientDriver);
inline constexpr Status error_out_of_memory =
    FERRULE_GPU_PICK(cudaErrorMemoryAllocation, hipErrorOutOfMemory);
/// HIP has no stub library; its nearest status is a missing driver.
inline constexpr Status error_stub_library =
    FERRULE_GPU_PICK(cudaErrorStubLibrary, hipErrorInsufficientDriver);
inline constexpr Status error_device_in_use =
    FERRULE_GPU_PICK(cudaErrorDeviceAlreadyInUse, hipErrorContextAlreadyInUse);
inline constexpr Status error_already_active = FERRULE_GPU_NAME(ErrorSetOnActiveProcess);
/// The runtime has ended, as it has when static objects are destroyed.
inline constexpr Status error_shut_down =
    FERRULE_GPU_PICK(cudaErrorCudartUnloading, hipErrorDeinitialized);

/// A status's name and description, and the thread's last status, cleared or not.
FERRULE_GPU_FUNCTION(get_error_name, GetErrorName)
FERRULE_GPU_FUNCTION(get_error_string, GetErrorString)
FERRULE_GPU_FUNCTION(get_last_error, GetLastError)
FERRULE_GPU_FUNCTION(peek_at_last_error, PeekAtLastError)

/// What `get_device_properties` fills.
using DeviceProperties = FERRULE_GPU_PICK(cudaDeviceProp, hipDeviceProp_t);
// On NVIDIA these are always CUDA's own, since HIP's wrapper would link the driver, and a program
// could then not start without one.
#if defined(FERRULE_WITH_CUDA) || defined(__HIP_PLATFORM_NVIDIA__)
using Attribute = cudaDeviceAttr;
#define FERRULE_GPU_ATTRIBUTE(alias, cuda_name, hip_name) \
  inline constexpr Attribute alias = cudaDevAttr##cuda_name;
[[nodiscard]] inline Status device_get_attribute(int* value, Attribute attribute, int device) {
  return FERRULE_GPU_PICK(,
                          hipCUDAErrorTohipError)(cudaDeviceGetAttribute(value, attribute, device));
}
#else
using Attribute = hipDeviceAttribute_t;
#define FERRULE_GPU_ATTRIBUTE(alias, cuda_name, hip_name) \
  inline constexpr Attribute alias = hipDeviceAttribute##hip_name;
FERRULE_GPU_FUNCTION(device_get_attribute, DeviceGetAttribute)
#endif
/// What `device_get_attribute` can tell.
FERRULE_GPU_ATTRIBUTE(attribute_multiprocessors, MultiProcessorCount, MultiprocessorCount)
FERRULE_GPU_ATTRIBUTE(attribute_lanes, WarpSize, WarpSize)
FERRULE_GPU_ATTRIBUTE(attribute_clock_khz, ClockRate, ClockRate)
FERRULE_GPU_ATTRIBUTE(attribute_memory_clock_khz, MemoryClockRate, MemoryClockRate)
FERRULE_GPU_ATTRIBUTE(attribute_memory_bus_bits, GlobalMemoryBusWidth, MemoryBusWidth)
FERRULE_GPU_ATTRIBUTE(attribute_l2_cache_bytes, L2CacheSize, L2CacheSize)
FERRULE_GPU_ATTRIBUTE(attribute_threads_per_block, MaxThreadsPerBlock, MaxThreadsPerBlock)
FERRULE_GPU_ATTRIBUTE(attribute_threads_per_multiprocessor, MaxThreadsPerMultiProcessor,
                      MaxThreadsPerMultiProcessor)
FERRULE_GPU_ATTRIBUTE(attribute_shared_bytes_per_block, MaxSharedMemoryPerBlock,
                      MaxSharedMemoryPerBlock)
FERRULE_GPU_ATTRIBUTE(attribute_capability_major, ComputeCapabilityMajor, ComputeCapabilityMajor)
FERRULE_GPU_ATTRIBUTE(attribute_capability_minor, ComputeCapabilityMinor, ComputeCapabilityMinor)
FERRULE_GPU_ATTRIBUTE(attribute_managed_memory, ManagedMemory, ManagedMemory)
FERRULE_GPU_ATTRIBUTE(attribute_can_map_host_memory, CanMapHostMemory, CanMapHostMemory)
FERRULE_GPU_ATTRIBUTE(attribute_memory_pools, MemoryPoolsSupported, MemoryPoolsSupported)
#undef FERRULE_GPU_ATTRIBUTE

/// The thread's current device.
FERRULE_GPU_FUNCTION(get_device, GetDevice)
FERRULE_GPU_FUNCTION(set_device, SetDevice)
FERRULE_GPU_FUNCTION(get_device_properties, GetDeviceProperties)
FERRULE_GPU_FUNCTION(device_synchronize, DeviceSynchronize)
FERRULE_GPU_FUNCTION(mem_get_info, MemGetInfo)

/// A device's limits; see also `set_limit`.
using Limit = FERRULE_GPU_PICK(cudaLimit, hipLimit_t);
inline constexpr Limit limit_stack_bytes = FERRULE_GPU_NAME(LimitStackSize);
inline constexpr Limit limit_heap_bytes = FERRULE_GPU_NAME(LimitMallocHeapSize);
inline constexpr Limit limit_printf_bytes = FERRULE_GPU_NAME(LimitPrintfFifoSize);
FERRULE_GPU_FUNCTION(device_get_limit, DeviceGetLimit)
FERRULE_GPU_FUNCTION(device_set_limit, DeviceSetLimit)

/// On failure the count is zero.
[[nodiscard]] inline Status get_device_count(int* count) {
  *count = 0;
  const Status status = FERRULE_GPU_NAME(GetDeviceCount)(count);
  if (status != success) *count = 0;
  return status;
}

/// The runtime's handles.
using Stream = FERRULE_GPU_NAME(Stream_t);
using Event = FERRULE_GPU_NAME(Event_t);
// NOLINTNEXTLINE(misc-misplaced-const): the handle itself is the constant
inline constexpr Stream default_stream = nullptr;
/// Flags for `stream_create` and `event_create`.
inline constexpr unsigned stream_blocking = FERRULE_GPU_NAME(StreamDefault);
inline constexpr unsigned stream_non_blocking = FERRULE_GPU_NAME(StreamNonBlocking);
inline constexpr unsigned event_with_timing = FERRULE_GPU_NAME(EventDefault);
inline constexpr unsigned event_without_timing = FERRULE_GPU_NAME(EventDisableTiming);

/// The runtime's calls on streams and events.
FERRULE_GPU_FUNCTION(stream_create, StreamCreateWithFlags)
FERRULE_GPU_FUNCTION(stream_destroy, StreamDestroy)
FERRULE_GPU_FUNCTION(stream_get_flags, StreamGetFlags)
FERRULE_GPU_FUNCTION(stream_query, StreamQuery)
FERRULE_GPU_FUNCTION(stream_synchronize, StreamSynchronize)
FERRULE_GPU_FUNCTION(event_create, EventCreateWithFlags)
FERRULE_GPU_FUNCTION(event_destroy, EventDestroy)
FERRULE_GPU_FUNCTION(event_record, EventRecord)
FERRULE_GPU_FUNCTION(event_query, EventQuery)
FERRULE_GPU_FUNCTION(event_synchronize, EventSynchronize)
FERRULE_GPU_FUNCTION(event_elapsed_milliseconds, EventElapsedTime)

/// Orders the stream's later work after the event.
[[nodiscard]] inline Status stream_wait_event(Stream stream, Event event) {
  return FERRULE_GPU_NAME(StreamWaitEvent)(stream, event, 0);
}

/// The direction of a copy.
using CopyDirection = FERRULE_GPU_NAME(MemcpyKind);
inline constexpr CopyDirection host_to_host = FERRULE_GPU_NAME(MemcpyHostToHost);
inline constexpr CopyDirection host_to_device = FERRULE_GPU_NAME(MemcpyHostToDevice);
inline constexpr CopyDirection device_to_host = FERRULE_GPU_NAME(MemcpyDeviceToHost);
inline constexpr CopyDirection device_to_device = FERRULE_GPU_NAME(MemcpyDeviceToDevice);
inline constexpr CopyDirection any_direction = FERRULE_GPU_NAME(MemcpyDefault);

/// Flags for `malloc_host`.
inline constexpr unsigned host_pinned =
    FERRULE_GPU_PICK(cudaHostAllocDefault, hipHostMallocDefault);
inline constexpr unsigned host_portable =
    FERRULE_GPU_PICK(cudaHostAllocPortable, hipHostMallocPortable);
/// The host sees a running kernel's writes to it, which on AMD takes the coherent flag too.
inline constexpr unsigned host_mapped =
    FERRULE_GPU_PICK(cudaHostAllocMapped, hipHostMallocMapped | hipHostMallocCoherent);
inline constexpr unsigned host_write_combined =
    FERRULE_GPU_PICK(cudaHostAllocWriteCombined, hipHostMallocWriteCombined);

/// The runtime's calls that free, copy and set memory.
FERRULE_GPU_FUNCTION(free, Free)
FERRULE_GPU_FUNCTION(free_async, FreeAsync)
FERRULE_GPU_FUNCTION_OF(free_host, cudaFreeHost, hipHostFree)
FERRULE_GPU_FUNCTION(memcpy, Memcpy)
FERRULE_GPU_FUNCTION(memcpy_async, MemcpyAsync)
FERRULE_GPU_FUNCTION(memset, Memset)
FERRULE_GPU_FUNCTION(memset_async, MemsetAsync)

/// Device memory.
template <class T>
[[nodiscard]] Status malloc(T** data, std::size_t bytes) {
  return FERRULE_GPU_NAME(Malloc)(reinterpret_cast<void**>(data), bytes);
}

/// Device memory, in the stream's order.
template <class T>
[[nodiscard]] Status malloc_async(T** data, std::size_t bytes, Stream stream) {
  return FERRULE_GPU_NAME(MallocAsync)(reinterpret_cast<void**>(data), bytes, stream);
}

/// Memory that moves between host and device by itself.
template <class T>
[[nodiscard]] Status malloc_managed(T** data, std::size_t bytes) {
  return FERRULE_GPU_NAME(MallocManaged)(reinterpret_cast<void**>(data), bytes,
                                         FERRULE_GPU_NAME(MemAttachGlobal));
}

/// Pinned host memory.
template <class T>
[[nodiscard]] Status malloc_host(T** data, std::size_t bytes, unsigned flags = host_pinned) {
  return FERRULE_GPU_PICK(cudaHostAlloc, hipHostMalloc)(reinterpret_cast<void**>(data), bytes,
                                                        flags);
}

/// The device's address of mapped host memory.
template <class T>
[[nodiscard]] Status host_get_device_pointer(T** on_device, T* on_host) {
  return FERRULE_GPU_NAME(HostGetDevicePointer)(reinterpret_cast<void**>(on_device), on_host, 0);
}

/// What a pointer can point to.
enum class MemoryType : std::uint8_t { pageable, pinned, device, managed };

/// What `pointer_facts` finds.
struct PointerFacts {
  MemoryType type;
  int device;  ///< The ordinal of the device that it was allocated on.
};

/// Any pointer is allowed. HIP fails for one that it does not know, where CUDA does not.
inline PointerFacts pointer_facts(const void* pointer) {
  FERRULE_GPU_PICK(cudaPointerAttributes, hipPointerAttribute_t) found{};
  if (FERRULE_GPU_NAME(PointerGetAttributes)(&found, pointer) != success) {
    (void)get_last_error();
    return {MemoryType::pageable, 0};
  }
  const MemoryType type =
      FERRULE_GPU_PICK(, found.isManaged != 0 ||) found.type == FERRULE_GPU_NAME(MemoryTypeManaged)
          ? MemoryType::managed
      : found.type == FERRULE_GPU_NAME(MemoryTypeDevice) ? MemoryType::device
      : found.type == FERRULE_GPU_NAME(MemoryTypeHost) && found.devicePointer != nullptr
          ? MemoryType::pinned
          : MemoryType::pageable;
  return {type, found.device};
}

/// Stream-ordered pools of memory.
using MemoryPool = FERRULE_GPU_NAME(MemPool_t);

/// The runtime's calls on pools.
FERRULE_GPU_FUNCTION(device_get_default_pool, DeviceGetDefaultMemPool)
FERRULE_GPU_FUNCTION(malloc_from_pool_async, MallocFromPoolAsync)
FERRULE_GPU_FUNCTION(pool_destroy, MemPoolDestroy)
FERRULE_GPU_FUNCTION(pool_trim_to, MemPoolTrimTo)

/// A pool of that device's memory.
[[nodiscard]] inline Status pool_create(MemoryPool* pool, int device) {
  FERRULE_GPU_NAME(MemPoolProps) properties{};
  properties.allocType = FERRULE_GPU_NAME(MemAllocationTypePinned);
  properties.location.type = FERRULE_GPU_NAME(MemLocationTypeDevice);
  properties.location.id = device;
  return FERRULE_GPU_NAME(MemPoolCreate)(pool, &properties);
}

/// A pool keeps up to this many unused bytes when a stream is waited for.
[[nodiscard]] inline Status pool_set_release_threshold(MemoryPool pool, unsigned long long bytes) {
  return FERRULE_GPU_NAME(MemPoolSetAttribute)(pool, FERRULE_GPU_NAME(MemPoolAttrReleaseThreshold),
                                               &bytes);
}

/// Reads that threshold.
[[nodiscard]] inline Status pool_get_release_threshold(MemoryPool pool, unsigned long long* bytes) {
  return FERRULE_GPU_NAME(MemPoolGetAttribute)(pool, FERRULE_GPU_NAME(MemPoolAttrReleaseThreshold),
                                               bytes);
}

/// A captured graph, and one that is ready to launch.
using Graph = FERRULE_GPU_NAME(Graph_t);
using GraphExec = FERRULE_GPU_NAME(GraphExec_t);
inline constexpr auto capture_relaxed = FERRULE_GPU_NAME(StreamCaptureModeRelaxed);

/// The runtime's calls that launch kernels, and that capture and launch graphs.
FERRULE_GPU_FUNCTION(launch_kernel, LaunchKernel)
FERRULE_GPU_FUNCTION(resident_blocks, OccupancyMaxActiveBlocksPerMultiprocessor)
FERRULE_GPU_FUNCTION(stream_begin_capture, StreamBeginCapture)
FERRULE_GPU_FUNCTION(stream_end_capture, StreamEndCapture)
FERRULE_GPU_FUNCTION(graph_instantiate, GraphInstantiateWithFlags)
FERRULE_GPU_FUNCTION(graph_launch, GraphLaunch)
FERRULE_GPU_FUNCTION(graph_destroy, GraphDestroy)
FERRULE_GPU_FUNCTION(graph_exec_destroy, GraphExecDestroy)

}  // namespace ferrule::gpu

#undef FERRULE_GPU_FUNCTION
#undef FERRULE_GPU_FUNCTION_OF
