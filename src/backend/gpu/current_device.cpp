#include "backend/gpu/current_device.hpp"

#include <ferrule/backend/gpu/runtime.hpp>

#if defined(FERRULE_WITH_CUDA) || defined(__HIP_PLATFORM_NVIDIA__)

#include <cuda.h>
#include <dlfcn.h>

#include <map>
#include <mutex>

namespace ferrule::detail {
namespace {

// cudaSetDevice starts a context of some hundred megabytes, even on a device that it only gives
// back. The driver's stack of contexts can also go back to having none.
struct Driver {
  // The runtime has loaded it. Linking it would keep programs from starting without a driver.
  void* library = dlopen("libcuda.so.1", RTLD_NOW);

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library, name));
  }

  decltype(&cuDeviceGet) get_device = find<decltype(cuDeviceGet)>("cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain =
      find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  decltype(&cuCtxPushCurrent) push = find<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2");
  decltype(&cuCtxPopCurrent) pop = find<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent_v2");
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

// The runtime's own context on that device, or null.
CUcontext primary_context(int ordinal) {
  // Never destroyed, like the back ends.
  static auto* const mutex = new std::mutex;
  static auto* const contexts = new std::map<int, CUcontext>;
  const std::scoped_lock lock(*mutex);
  CUcontext& context = (*contexts)[ordinal];
  CUdevice device = 0;
  if (context == nullptr && driver().get_device(&device, ordinal) == CUDA_SUCCESS) {
    (void)driver().retain(&context, device);
  }
  return context;
}

}  // namespace

bool enter_device(int ordinal) noexcept {
  CUcontext context = primary_context(ordinal);
  return context != nullptr && driver().push(context) == CUDA_SUCCESS;
}

void leave_device(int /*previous*/) noexcept {
  CUcontext left = nullptr;
  (void)driver().pop(&left);
}

}  // namespace ferrule::detail

#else

namespace ferrule::detail {

bool enter_device(int ordinal) noexcept { return gpu::set_device(ordinal) == gpu::success; }

void leave_device(int previous) noexcept { (void)gpu::set_device(previous); }

}  // namespace ferrule::detail

#endif
