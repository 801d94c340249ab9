#pragma once

// Mistakes in a kernel that would compile, and then give wrong results on an accelerator.

#include <ferrule/portable/annotations.hpp>
#include <type_traits>

namespace ferrule::detail {

template <class... Types>
struct TypeList {};

// What a function takes, where it has just one signature.
template <class Member>
struct SignatureOf {
  using Type = void;
};

template <class Result, class Class, bool NeverThrows, class... Taken>
struct SignatureOf<Result (Class::*)(Taken...) const noexcept(NeverThrows)> {
  using Type = TypeList<Taken...>;
};

template <class Function>
concept HasOneSignature = requires { &Function::operator(); };

// Whether a reference among the given parameters, which are the last that it takes, is copied.
template <class... Taken, class... Given>
constexpr bool copies_output(TypeList<Taken...> /*taken*/, TypeList<Given...> /*given*/) {
  const bool is_copy[] = {false, !std::is_reference_v<Taken>...};
  const bool is_output[] = {
      false, (std::is_reference_v<Given> && !std::is_const_v<std::remove_reference_t<Given>>)...};
  for (int given = sizeof...(Given), taken = sizeof...(Taken); given > 0 && taken > 0;
       --given, --taken) {
    if (is_output[given] && is_copy[taken]) return true;
  }
  return false;
}

#if defined(__NVCC__) && FERRULE_DEVICE_PASS
// Only a type's name tells that it is a lambda's.
template <class Function>
constexpr bool is_lambda() {
  constexpr char sign[] = "= lambda [";
  for (const char* rest = __PRETTY_FUNCTION__; *rest != 0; ++rest) {
    int matched = 0;
    while (sign[matched] != 0 && rest[matched] == sign[matched]) ++matched;
    if (sign[matched] == 0) return true;
  }
  return false;
}
#endif

inline namespace FERRULE_COMPILER_NAMESPACE {

// A file for the host alone may break these rules. `Parameters` are what the launch's arrays give.
template <class Function, class... Parameters>
constexpr void require_fit_for_device() {
#if defined(__NVCC__) && FERRULE_DEVICE_PASS
  if constexpr (is_lambda<Function>() && !HasOneSignature<Function>) {
    static_assert(!is_lambda<Function>(), "nvcc takes no generic lambda: replace each auto");
  } else if constexpr (is_lambda<Function>()) {
    static_assert(__nv_is_extended_host_device_lambda_closure_type(Function),
                  "begin a kernel's lambda with FERRULE_LAMBDA");
  }
#endif
  // The host's side of nvcc sees a lambda in a wrapper that has a destructor.
#if FERRULE_DEVICE_PASS || FERRULE_OMP_COMPILER
  static_assert(std::is_trivially_destructible_v<Function>,
                "a kernel goes to the device as bytes, so it cannot capture a std::vector or "
                "anything else that owns memory; pass an Array as read(a)");
#endif
#if FERRULE_GPU_COMPILER || FERRULE_OMP_COMPILER
  if constexpr (HasOneSignature<Function>) {
    using Taken = typename SignatureOf<decltype(&Function::operator())>::Type;
    if constexpr (!std::is_void_v<Taken>) {
      static_assert(!copies_output(Taken{}, TypeList<Parameters...>{}),
                    "take write(scalar) and update(scalar) as T&; a change to a copy is lost");
    }
  }
#endif
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace ferrule::detail
