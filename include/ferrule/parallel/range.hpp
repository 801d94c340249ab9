#pragma once

#include <concepts>
#include <ferrule/parallel/layout.hpp>
#include <ferrule/runtime/detail/launch.hpp>
#include <initializer_list>

namespace ferrule {

/// Two to four intervals, of which the last runs fastest: `Box({1, ny - 1}, {1, nx - 1})`. Its
/// kernel takes an index for each. Reductions and errors number its items in that order.
class Box {
 public:
  Box(Interval j, Interval i) : dimensions_(2), sides_{j, i, 1, 1} {}
  Box(Interval k, Interval j, Interval i) : dimensions_(3), sides_{k, j, i, 1} {}
  Box(Interval l, Interval k, Interval j, Interval i) : dimensions_(4), sides_{l, k, j, i} {}

  /// The number of items.
  Index size() const;

 private:
  friend class Range;

  int dimensions_;
  Interval sides_[detail::max_dimensions];
};

class Range;

namespace detail {

inline const LaunchInfo& info_of(const Range& range);
inline LaunchInfo& info_of(Range& range);
// Some of a range's items. A reduction's parts are numbered from zero, and together hold all.
Range part_of(const Range& whole, Interval items, int part = 0, bool is_last = true);

[[noreturn]] void throw_negative_range(Index count, Place place);
// The product of the extents. It throws if one is negative, or on overflow.
Index volume(std::initializer_list<Index> extents);
}  // namespace detail

/// The items that a launch covers. A count, an interval, a box or a layout converts to it:
/// `for_each(ctx, n, …)`, or with a label, `for_each(ctx, {n, "advect"}, …)`. The label must
/// outlive the context, as a literal does.
class Range {
 public:
  Range(Index count, const char* label = "", Place place = Place::here())
      : size_(count), info_{label, place} {
    if (count < 0) detail::throw_negative_range(count, place);
  }

  /// The kernel gets these indices: `for_each(ctx, Interval(1, n - 1), …)`. An interval that ends
  /// before it begins is empty, here and in a box.
  template <std::same_as<Interval> Indices>
  Range(Indices indices, const char* label = "", Place place = Place::here())
      : Range(indices.size(), label, place) {
    info_.first = indices.begin;
  }

  Range(const Box& box, const char* label = "", Place place = Place::here());

  /// This rank's items, numbered from zero. The launch is collective, and a reduction takes in the
  /// items of all ranks.
  Range(const Layout& layout, const char* label = "", Place place = Place::here())
      : Range(layout.local_size(), label, place) {
    join(layout);
  }

  /// This rank's box, in a collective launch. The layout counts each rank's items, as
  /// `Layout::from_local_size(communicator, box.size())` does. If the boxes are slabs of one box,
  /// cut along its slowest index, a reduction has the bits of one process.
  Range(const Box& box, const Layout& layout, const char* label = "", Place place = Place::here());

  /// The number of items on this rank.
  Index size() const { return size_; }
  /// The number of indices that its kernel takes.
  int dimensions() const { return info_.dimensions; }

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

 private:
  friend const detail::LaunchInfo& detail::info_of(const Range& range);
  friend detail::LaunchInfo& detail::info_of(Range& range);
  friend Range detail::part_of(const Range& whole, Interval items, int part, bool is_last);

  void join(const Layout& layout) {
    communicator_ = layout.communicator();
    info_.group = detail::group_of(layout);
    info_.origin = layout.first();
    info_.global_size = layout.global_size();
  }

  Index size_;
  detail::LaunchInfo info_;
  Communicator communicator_;  // keeps the group alive
};

namespace detail {

inline const LaunchInfo& info_of(const Range& range) { return range.info_; }
inline LaunchInfo& info_of(Range& range) { return range.info_; }
[[noreturn]] void throw_rank_mismatch(const Range& range, int kernel_rank);
}  // namespace detail

}  // namespace ferrule
