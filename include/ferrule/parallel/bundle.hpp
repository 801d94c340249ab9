#pragma once

#include <ferrule/parallel/detail/bind.hpp>

namespace ferrule {

namespace detail {

// A plain value as a member of a bundle.
template <class T>
struct ByValue {
  using Parameter = T;
  T value;

  ByValue bind(Launch& /*launch*/) const { return *this; }
  FERRULE_INLINE T open(Opening /*opening*/) const { return value; }
};

template <class T>
ByValue<T> by_value(const T& value) {
  return {value};
}

template <class Struct>
struct Assemble {
  template <class... Members>
  FERRULE_INLINE Struct operator()(Members&&... members) const {
    return Struct{members...};
  }
};

template <class Struct, class... Bound>
struct BoundBundle {
  using Parameter = Struct;
  Pack<Bound...> members;

  FERRULE_INLINE Struct open(Opening opening) const {
    return members.open(opening).call(Assemble<Struct>());
  }

  template <class Fetch>
  FERRULE_INLINE void fetch_early(const Fetch& fetch) const {
    members.call(fetch);
  }
};

template <class Struct, class... Arguments>
struct Bundle {
  Pack<Arguments...> members;

  BoundBundle<Struct, Bound<Arguments>...> bind(Launch& launch) const {
    return {bind_each(launch, members)};
  }
};

}  // namespace detail

/// Passes several arrays as one kernel argument, which arrives as `Struct{spans…}`:
/// `bundle<Particles>(read(mass), update(speed))`.
template <class Struct, detail::KernelArgument... Arguments>
detail::Bundle<Struct, Arguments...> bundle(const Arguments&... arguments) {
  return {{{arguments}...}};
}

}  // namespace ferrule
