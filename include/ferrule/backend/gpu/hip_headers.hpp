#pragma once

// Includes HIP's runtime. Its NVIDIA form, up to ROCm 6, wraps functions that CUDA 13 changed or
// dropped. Ferrule uses none of those, so they are stubbed while that header is read.

#if defined(__HIP_PLATFORM_NVIDIA__)
#include <cuda.h>
#include <cuda_runtime.h>
#endif

#if defined(__HIP_PLATFORM_NVIDIA__) && CUDART_VERSION >= 13000

namespace ferrule::detail {
// NOLINTBEGIN(readability-identifier-naming): CUDA's names
struct PropertiesBeforeCuda13 : cudaDeviceProp {
  int clockRate = 0;
  int memoryClockRate = 0;
  int computeMode = 0;
  int cooperativeMultiDeviceLaunch = 0;
  int kernelExecTimeoutEnabled = 0;
};
// NOLINTEND(readability-identifier-naming)
}  // namespace ferrule::detail

#pragma push_macro("cuCtxCreate")
#pragma push_macro("cuStreamGetCaptureInfo_v2")
#undef cuCtxCreate
#undef cuStreamGetCaptureInfo_v2
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED
#define cuStreamGetCaptureInfo_v2(...) CUDA_ERROR_NOT_SUPPORTED
#define cudaDeviceProp ferrule::detail::PropertiesBeforeCuda13
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrCooperativeLaunch
#define cudaMemAdvise(...) cudaErrorNotSupported
#define cudaMemPrefetchAsync(...) cudaErrorNotSupported
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaStreamUpdateCaptureDependencies(...) cudaErrorNotSupported
#define cudaGraphAddDependencies(...) cudaErrorNotSupported
#define cudaGraphRemoveDependencies(...) cudaErrorNotSupported
#define cudaGraphGetEdges(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependencies(...) cudaErrorNotSupported
#define cudaGraphNodeGetDependentNodes(...) cudaErrorNotSupported

#include <hip/hip_runtime_api.h>

#undef cudaDeviceProp
#undef cudaDevAttrCooperativeMultiDeviceLaunch
#undef cudaMemAdvise
#undef cudaMemPrefetchAsync
#undef cudaLaunchCooperativeKernelMultiDevice
#undef cudaStreamUpdateCaptureDependencies
#undef cudaGraphAddDependencies
#undef cudaGraphRemoveDependencies
#undef cudaGraphGetEdges
#undef cudaGraphNodeGetDependencies
#undef cudaGraphNodeGetDependentNodes
#pragma pop_macro("cuStreamGetCaptureInfo_v2")
#pragma pop_macro("cuCtxCreate")

#else
#include <hip/hip_runtime_api.h>
#endif
