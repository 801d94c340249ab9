#pragma once

#include <cstddef>
#include <ferrule/portable/detail/checker.hpp>
#include <ferrule/portable/detail/marked_call.hpp>
#include <utility>

namespace ferrule::detail {

template <std::size_t Position, class T>
struct Slot {
  T value;
};

template <class Positions, class... Ts>
struct PackOf;

// A tuple that device code can use and that is trivially copyable when its members are.
template <std::size_t... Positions, class... Ts>
struct PackOf<std::index_sequence<Positions...>, Ts...> : Slot<Positions, Ts>... {
  // f(leading..., members...)
  template <class F, class... Leading>
  FERRULE_INLINE decltype(auto) call(const F& f, Leading... leading) const {
    return must_be_marked_for_device(f, leading...,
                                     static_cast<const Slot<Positions, Ts>&>(*this).value...);
  }

  template <class F>
  FERRULE_FORCE_INLINE void call_on_host(const F& f) const {
    f(static_cast<const Slot<Positions, Ts>&>(*this).value...);
  }

  // Turns bound arguments into what a kernel receives.
  FERRULE_INLINE auto open([[maybe_unused]] Opening opening) const {
    return PackOf<std::index_sequence<Positions...>, typename Ts::Parameter...>{
        {static_cast<const Slot<Positions, Ts>&>(*this).value.open(opening)}...};
  }
};

template <class... Ts>
using Pack = PackOf<std::index_sequence_for<Ts...>, Ts...>;

}  // namespace ferrule::detail
