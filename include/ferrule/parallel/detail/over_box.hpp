#pragma once

// Runs a kernel of several indices over a box's items, which the back ends number in one line.

#include <ferrule/backend/cpu/loops.hpp>
#include <ferrule/parallel/range.hpp>

namespace ferrule::detail {

// A GPU has no instruction for division, so below 2³² this multiplies by a reciprocal.
struct Divisor {
  Index value;
  std::uint64_t reciprocal;  // or zero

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

struct BoxPoint {
  Index k;
  Index j;
  Index i;
};

struct BoxCursor {
  BoxPoint origin;
  Divisor rows;
  Divisor columns;

  explicit BoxCursor(const Range& range)
      : origin{side_of(range, 0).begin, side_of(range, 1).begin, side_of(range, 2).begin},
        rows(side_of(range, 1).end - origin.j, range.size()),
        columns(side_of(range, 2).end - origin.i, range.size()) {}

  template <int Rank>
  FERRULE_INLINE BoxPoint point(Index item) const {
    const Index line = columns.quotient(item);
    const Index plane = Rank == 3 ? rows.quotient(line) : 0;
    return {origin.k + plane, origin.j + line - plane * rows.value,
            origin.i + item - line * columns.value};
  }
};

template <int Rank, class Kernel>
struct OverBox {
  using VisitsRuns = void;
  Kernel kernel;
  BoxCursor cursor;

  template <class... Parameters>
  FERRULE_INLINE auto operator()(Index item, Parameters&&... parameters) const {
    const BoxPoint at = cursor.point<Rank>(item);
    if constexpr (Rank == 2) {
      return kernel(at.j, at.i, parameters...);
    } else {
      return kernel(at.k, at.j, at.i, parameters...);
    }
  }

  template <class Emit, class... Parameters>
  FERRULE_FORCE_INLINE void visit_run(Index first, Index count, Index& k, const Emit& emit,
                                      Parameters&&... parameters) const {
    while (k < count) {
      const BoxPoint at = cursor.point<Rank>(first + k);
      const Index shift = at.i - k;
      const Index end = smaller(count, cursor.origin.i + cursor.columns.value - shift);
      FERRULE_INDEPENDENT_ITEMS
      for (; k < end; ++k) {
        if constexpr (Rank == 2) {
          emit(k, kernel, at.j, k + shift, parameters...);
        } else {
          emit(k, kernel, at.k, at.j, k + shift, parameters...);
        }
      }
    }
  }
};

}  // namespace ferrule::detail
