#pragma once

// What one source needs to compile for the host and for an accelerator.

/// 1 under nvcc or a HIP compiler, in both of its passes.
#if defined(__CUDACC__) || defined(__HIP__)
#define FERRULE_GPU_COMPILER 1
#else
#define FERRULE_GPU_COMPILER 0
#endif

/// 1 in a file that `ferrule_add_kernels` compiles for OpenMP target.
#ifndef FERRULE_OMP_COMPILER
#define FERRULE_OMP_COMPILER 0
#endif

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif

/// 1 while the compiler generates code for a GPU. Test it with `#if`.
#if FERRULE_GPU_COMPILER ? defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) \
                         : defined(__NVPTX__) || defined(__AMDGCN__)
#define FERRULE_DEVICE_PASS 1
#else
#define FERRULE_DEVICE_PASS 0
#endif

#if FERRULE_GPU_COMPILER
#define FERRULE_HOST __host__
#define FERRULE_DEVICE __device__
#define FERRULE_HOST_DEVICE __host__ __device__
#define FERRULE_KERNEL __global__
#define FERRULE_SHARED __shared__
#define FERRULE_CONSTANT __constant__
#else
#define FERRULE_HOST
#define FERRULE_DEVICE
#define FERRULE_HOST_DEVICE
#define FERRULE_KERNEL
#define FERRULE_SHARED static thread_local
#define FERRULE_CONSTANT
#endif

#define FERRULE_FORCE_INLINE inline __attribute__((always_inline))
#define FERRULE_NO_INLINE __attribute__((noinline))

/// Begins a lambda that runs on any device. It captures by value.
#define FERRULE_LAMBDA [=] FERRULE_HOST_DEVICE

/// A small function that kernels call.
#define FERRULE_INLINE FERRULE_HOST_DEVICE FERRULE_FORCE_INLINE

/// A large function that kernels call. Defining `FERRULE_OUTLINE_LARGE_FUNCTIONS` keeps all such
/// out of line, which shortens compilation and can save registers.
#if defined(FERRULE_OUTLINE_LARGE_FUNCTIONS)
#define FERRULE_LARGE_FUNCTION FERRULE_HOST_DEVICE FERRULE_NO_INLINE
#else
#define FERRULE_LARGE_FUNCTION FERRULE_HOST_DEVICE
#endif

/// These enclose functions that kernels in other files call. Only OpenMP target needs them.
#if FERRULE_OMP_COMPILER
#define FERRULE_BEGIN_DEVICE_CODE _Pragma("omp begin declare target")
#define FERRULE_END_DEVICE_CODE _Pragma("omp end declare target")
#else
#define FERRULE_BEGIN_DEVICE_CODE
#define FERRULE_END_DEVICE_CODE
#endif

/// The first unrolls the next loop in device code, so that the arrays it indexes stay in registers.
/// The second keeps a rare loop small.
#if FERRULE_DEVICE_PASS
#define FERRULE_UNROLL _Pragma("unroll")
#define FERRULE_DO_NOT_UNROLL _Pragma("unroll 1")
#else
#define FERRULE_UNROLL
#define FERRULE_DO_NOT_UNROLL
#endif

// Launch templates differ between compilers. An inline namespace for each lets their object files
// link into one program.
#if FERRULE_GPU_COMPILER
#define FERRULE_COMPILER_NAMESPACE with_gpu
#elif FERRULE_OMP_COMPILER
#define FERRULE_COMPILER_NAMESPACE with_omp
#else
#define FERRULE_COMPILER_NAMESPACE cpu_only
#endif
