#pragma once

#include <ferrule/parallel/array.hpp>
#include <ferrule/parallel/bundle.hpp>
#include <ferrule/portable/fixed_point.hpp>
#include <ferrule/portable/tally.hpp>
#include <ferrule/runtime/communicator.hpp>

namespace ferrule {

class Accumulator;

namespace detail {

struct AccumulatorCells {
  FixedPoint format;
  Array<std::int64_t> low;
  Array<std::int32_t> wraps;
};

inline AccumulatorCells& cells_of(Accumulator& accumulator);
inline const AccumulatorCells& cells_of(const Accumulator& accumulator);

// Tells an `Adder` whether it may do without atomics.
struct IsSerial {
  using Parameter = bool;
  IsSerial bind(Launch& /*launch*/) const { return {}; }
  FERRULE_INLINE bool open(Opening opening) const { return opening.is_serial; }
};

}  // namespace detail

/// Cells that any item may add doubles to, with sums that do not depend on the order. A cell takes
/// 12 bytes, and an addition one integer atomic. Each term is cut, towards zero, to a multiple of
/// `resolution()`, and the sum of those is exact.
class Accumulator {
 public:
  /// Cells that hold zero. A term, or a sum when it is read, whose magnitude is above `range` is an
  /// error. The range is from 2⁻⁹⁰⁰ to 2⁹⁰⁰.
  Accumulator(Index cells, double range);

  /// The number of cells, their range, and their last bit, which is below range / 2⁶¹.
  Index size() const { return cells_.low.size(); }
  double range() const { return cells_.format.range; }
  double resolution() const { return cells_.format.unit; }

  /// Sets every cell to zero.
  void clear(Context& ctx);

  /// The sums, after waiting for the kernels that add. It throws `Error` for one beyond the range.
  std::vector<double> to_host() const;

 private:
  friend detail::AccumulatorCells& detail::cells_of(Accumulator& accumulator);
  friend const detail::AccumulatorCells& detail::cells_of(const Accumulator& accumulator);

  detail::AccumulatorCells cells_;
};

inline detail::AccumulatorCells& detail::cells_of(Accumulator& accumulator) {
  return accumulator.cells_;
}
inline const detail::AccumulatorCells& detail::cells_of(const Accumulator& accumulator) {
  return accumulator.cells_;
}

/// A kernel receives an `Adder`.
inline auto update(Accumulator& accumulator) {
  detail::AccumulatorCells& cells = detail::cells_of(accumulator);
  return bundle<Adder>(update(cells.low), update(cells.wraps), detail::by_value(cells.format),
                       detail::IsSerial{});
}

/// A kernel receives `Sums`.
inline auto read(const Accumulator& accumulator) {
  const detail::AccumulatorCells& cells = detail::cells_of(accumulator);
  return bundle<Sums>(read(cells.low), read(cells.wraps), detail::by_value(cells.format));
}

/// Gives every rank the sum of all the ranks' cells, exactly. They must agree in size, and
/// accumulators in range. Collective.
void sum_over_ranks(Context& ctx, const Communicator& communicator, Accumulator& cells);
void sum_over_ranks(Context& ctx, const Communicator& communicator, Array<Tally>& cells);

}  // namespace ferrule
