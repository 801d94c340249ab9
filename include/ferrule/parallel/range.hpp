#pragma once

#include <ferrule/runtime/detail/launch.hpp>
#include <initializer_list>

namespace ferrule {

/// The indices from `begin` up to, but not including, `end`. A count converts to one from zero.
struct Interval {
  Index begin;
  Index end;

  Interval(Index count) : begin(0), end(count) {}
  Interval(Index first, Index last) : begin(first), end(last) {}
};

/// Two or three intervals, of which the last runs fastest: `Box({1, ny - 1}, {1, nx - 1})`. Its
/// kernel takes an index for each. Reductions and errors number its items in that order.
struct Box {
  Box(Interval j, Interval i) : rank(2), sides{1, j, i} {}
  Box(Interval k, Interval j, Interval i) : rank(3), sides{k, j, i} {}

  int rank;
  Interval sides[3];
};

namespace detail {
[[noreturn]] void throw_negative_range(Index count, Place place);
// The product of the extents. It throws if one is negative, or on overflow.
Index volume(std::initializer_list<Index> extents);
}  // namespace detail

/// The items that a launch covers. A count or a box converts to it: `for_each(ctx, n, …)`, or with
/// a label, `for_each(ctx, {n, "advect"}, …)`. The label must outlive the context, as a literal
/// does.
class Range {
 public:
  Range(Index count, const char* label = "", Place place = Place::here())
      : size_(count), info_{label, place} {
    if (count < 0) detail::throw_negative_range(count, place);
  }

  /// An interval that ends before it begins is empty.
  Range(const Box& box, const char* label = "", Place place = Place::here());

  Index size() const { return size_; }
  int rank() const { return rank_; }

  /// The same range, telling the profiler how many floating-point operations the launch does.
  Range flops(Index count) const {
    Range range = *this;
    range.info_.flops = count;
    return range;
  }

  /// The same for bytes moved. Otherwise each array counts in full, and twice for `update`.
  Range bytes(Index count) const {
    Range range = *this;
    range.info_.bytes = count;
    return range;
  }

  // For the library's own use.
  const detail::LaunchInfo& info() const { return info_; }
  const Interval& side(int dimension) const { return sides_[dimension]; }

 private:
  Index size_;
  int rank_ = 1;
  Interval sides_[3]{1, 1, 1};  // of a box
  detail::LaunchInfo info_;
};

namespace detail {
[[noreturn]] void throw_rank_mismatch(const Range& range, int kernel_rank);
}

}  // namespace ferrule
