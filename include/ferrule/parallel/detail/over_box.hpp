#pragma once

// Runs a kernel of several indices over a box's items, which the back ends number in one line.

#include <ferrule/backend/cpu/loops.hpp>
#include <ferrule/parallel/range.hpp>

namespace ferrule::detail {

// A GPU has no instruction for division, so below 2³² this multiplies by a reciprocal.
struct Divisor {
  Index value = 1;
  std::uint64_t reciprocal = 0;  // or zero

  Divisor() = default;
  Divisor(Index divisor, Index largest_dividend)
      : value(larger<Index>(divisor, 1)),
        reciprocal(divisor > 1 && largest_dividend <= UINT32_MAX ? UINT64_MAX / divisor + 1 : 0) {}

  FERRULE_INLINE Index quotient(Index dividend) const {
    if (reciprocal == 0) return dividend / value;
    const std::uint64_t n = static_cast<std::uint32_t>(dividend);
    return static_cast<Index>((n * (reciprocal >> 32) + (n * (reciprocal & UINT32_MAX) >> 32)) >>
                              32);
  }
};

template <int Rank, class Kernel>
struct OverBox {
  using VisitsRuns = void;
  using WrapsKernel = void;
  static constexpr int fastest = Rank - 1;

  Kernel kernel;
  Index origin[Rank];
  Divisor extents[Rank - 1];  // of all but the slowest

  template <class Function>
  OverBox(Function&& function, const Range& range) : kernel(std::forward<Function>(function)) {
    for (int d = 0; d < Rank; ++d) {
      origin[d] = info_of(range).sides[d].begin;
      if (d > 0) extents[d - 1] = Divisor(info_of(range).sides[d].size(), range.size());
    }
  }

  FERRULE_INLINE void locate(Index item, Index (&at)[Rank]) const {
    FERRULE_UNROLL
    for (int d = fastest; d > 0; --d) {
      const Index slower = extents[d - 1].quotient(item);
      at[d] = origin[d] + item - slower * extents[d - 1].value;
      item = slower;
    }
    at[0] = origin[0] + item;
  }

  template <class... Parameters>
  FERRULE_INLINE auto operator()(Index item, Parameters&&... parameters) const {
    Index at[Rank];
    locate(item, at);
    if constexpr (Rank == 2) {
      return must_be_marked_for_device(kernel, +at[0], +at[1], parameters...);
    } else if constexpr (Rank == 3) {
      return must_be_marked_for_device(kernel, +at[0], +at[1], +at[2], parameters...);
    } else {
      return must_be_marked_for_device(kernel, +at[0], +at[1], +at[2], +at[3], parameters...);
    }
  }

  template <class Emit, class... Parameters>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index count, Index& k, const Emit& emit,
                                      Parameters&&... parameters) const {
    LocalFunction<Kernel> function = HostFunction<Kernel>::of(kernel);
    while (k < count) {
      Index at[Rank];
      locate(first + k, at);
      const Index shift = at[fastest] - k;
      const Index end = smaller(count, origin[fastest] + extents[fastest - 1].value - shift);
      FERRULE_INDEPENDENT_ITEMS
      for (; k < end; ++k) {
        if constexpr (Rank == 2) {
          emit(k, function, +at[0], k + shift, parameters...);
        } else if constexpr (Rank == 3) {
          emit(k, function, +at[0], +at[1], k + shift, parameters...);
        } else {
          emit(k, function, +at[0], +at[1], +at[2], k + shift, parameters...);
        }
      }
    }
  }
};

}  // namespace ferrule::detail
