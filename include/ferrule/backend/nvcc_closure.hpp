#pragma once

// For the host, nvcc wraps each extended lambda in an object that keeps the closure on the heap and
// calls it through a pointer, so that no loop over it inlines or vectorises. The wrapper's type
// names the lambda only by a tag. nvcc puts its templates ahead of the file's own text, so this
// header can specialise two of them: one to note each tag's closure type, and one to call that
// type.
//
// The templates are not documented. They are alike in CUDA 12 and 13; any other release keeps
// nvcc's own slow call.

#include <ferrule/portable/annotations.hpp>
#include <type_traits>
#include <utility>

#if defined(__NVCC__) && !FERRULE_DEVICE_PASS && __CUDACC_VER_MAJOR__ <= 13
#define FERRULE_UNWRAPS_CLOSURES 1
#else
#define FERRULE_UNWRAPS_CLOSURES 0
#endif

namespace ferrule::detail {

// The function that the host should call for a kernel.
template <class Kernel>
struct HostFunction {
  using Type = Kernel;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the kernel is in its task
  static FERRULE_FORCE_INLINE const Type& of(const Kernel& kernel) { return kernel; }
};

}  // namespace ferrule::detail

#if FERRULE_UNWRAPS_CLOSURES
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): nvcc's names

template <class Signature, Signature function, unsigned Number>
struct __nv_dl_tag;
template <bool IsMutable, bool Converts, bool NeverThrows, class Tag, class Call, class... Captures>
struct __nv_hdl_wrapper_t;
template <bool IsMutable, bool Converts, class... Captures>
struct __nv_hdl_helper_trait_outer;
template <bool IsMutable, bool Converts, class Tag, class... Captures>
struct __nv_hdl_create_wrapper_t;
namespace {
template <class Tag, class Result, class... Arguments>
struct __nv_hdl_helper;
}

namespace ferrule::detail {

#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
template <class Tag>
struct ClosureKey {
  friend auto closure_type(ClosureKey);
};
#pragma GCC diagnostic pop
#pragma nv_diagnostic pop

// Instantiating it defines the function above, whose result then tells the closure's type.
template <class Tag, class Closure, class Wrapper>
struct NoteClosure {
  using Type = Wrapper;
  friend auto closure_type(ClosureKey<Tag> /*key*/) { return static_cast<Closure*>(nullptr); }
};

template <class Tag>
using ClosureOf = std::remove_pointer_t<decltype(closure_type(ClosureKey<Tag>{}))>;

// Stands where the wrapper expects a pointer to a function. It serves a lambda that is captured by
// another, or is a reduction's operator.
template <class Tag, class Result>
struct DirectCall {
  template <class Pointer>
  void operator=(Pointer /*unused*/) const {}

  template <class Key = Tag, class... Arguments>
  FERRULE_FORCE_INLINE Result operator()(void* closure, Arguments&&... arguments) const {
    return (*static_cast<ClosureOf<Key>*>(closure))(std::forward<Arguments>(arguments)...);
  }
};

template <bool NeverThrows, class Tag, class Call, class... Captures>
struct HostFunction<__nv_hdl_wrapper_t<false, false, NeverThrows, Tag, Call, Captures...>> {
  using Type = ClosureOf<Tag>;
  template <class Wrapper>
  static FERRULE_FORCE_INLINE const Type& of(const Wrapper& wrapper) {
    return *static_cast<const Type*>(wrapper.data);
  }
};

}  // namespace ferrule::detail

template <bool IsMutable, class Signature, Signature function, unsigned Number, class... Captures>
struct __nv_hdl_create_wrapper_t<IsMutable, false, __nv_dl_tag<Signature, function, Number>,
                                 Captures...> {
  using Tag = __nv_dl_tag<Signature, function, Number>;
  template <class Closure>
  using Trait = typename __nv_hdl_helper_trait_outer<
      IsMutable, false, Captures...>::template __nv_hdl_helper_trait<Tag, Closure>;

  template <class Closure>
  static auto __nv_hdl_create_wrapper(Closure&& closure, Captures... captures) ->
      typename ferrule::detail::NoteClosure<
          Tag, Closure, decltype(Trait<Closure>::get(closure, captures...))>::Type {
    return {Tag{}, std::move(closure), captures...};
  }
};

namespace {
template <class Signature, Signature function, unsigned Number, class Result, class... Arguments>
struct __nv_hdl_helper<__nv_dl_tag<Signature, function, Number>, Result, Arguments...> {
  static inline void* (*fp_copier)(void*);
  static inline void (*fp_deleter)(void*);
  static inline Result (*fp_noobject_caller)(Arguments...);
  static constexpr ferrule::detail::DirectCall<__nv_dl_tag<Signature, function, Number>, Result>
      fp_caller{};
};
}  // namespace

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#endif
