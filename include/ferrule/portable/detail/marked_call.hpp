#pragma once

// nvcc leaves out a GPU kernel's call of a function that is not marked for the device. It only
// warns of that, and in a system header not at all.

#include <ferrule/portable/annotations.hpp>

#if defined(__NVCC__)
#pragma nv_diag_error 20011, 20014
#endif

// The same call from a function for the device alone is an error in any header.
#if defined(__NVCC__) && FERRULE_DEVICE_PASS
#define FERRULE_CALLS_USER __device__ FERRULE_FORCE_INLINE
#else
#define FERRULE_CALLS_USER FERRULE_INLINE
#endif

namespace ferrule::detail {

// Calls a user's function. Its name is what the compiler's message shows.
template <class Function, class... Arguments>
FERRULE_CALLS_USER decltype(auto) must_be_marked_for_device(const Function& function,
                                                            Arguments&&... arguments) {
  return function(arguments...);
}

template <class T>
FERRULE_CALLS_USER T plus_must_be_marked_for_device(const T& left, const T& right) {
  return static_cast<T>(left + right);
}

}  // namespace ferrule::detail
