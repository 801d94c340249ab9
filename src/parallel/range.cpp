#include <ferrule/parallel/range.hpp>

#include "runtime/format_text.hpp"

namespace ferrule {
namespace {

Index length(const Interval& side) { return side.end > side.begin ? side.end - side.begin : 0; }

}  // namespace

Range::Range(const Box& box, const char* label, Place place)
    : size_(detail::volume({length(box.sides_[0]), length(box.sides_[1]), length(box.sides_[2])})),
      dimensions_(box.dimensions_),
      sides_{box.sides_[0], box.sides_[1], box.sides_[2]},
      info_{label, place} {}

Range detail::part_of(const Range& whole, Interval items, int part, bool is_last) {
  Range range = whole;
  range.size_ = length(items);
  const auto share = [&](Index count) {
    return static_cast<Index>(static_cast<double>(count) * static_cast<double>(range.size_) /
                              static_cast<double>(larger<Index>(whole.size_, 1)));
  };
  range.info_.flops = share(whole.info_.flops);
  if (whole.info_.bytes >= 0) range.info_.bytes = share(whole.info_.bytes);
  range.info_.first = items.begin;
  range.info_.part = part;
  range.info_.is_last_part = is_last;
  return range;
}

Index detail::volume(std::initializer_list<Index> extents) {
  Index product = 1;
  for (const Index extent : extents) {
    if (extent < 0 || __builtin_mul_overflow(product, extent, &product)) {
      throw UsageError(detail::format_text("the extent {} is negative or too large", extent));
    }
  }
  return product;
}

void detail::throw_negative_range(Index count, Place place) {
  throw UsageError(
      detail::format_text("{}:{}: a range cannot have {} items", place.file, place.line, count));
}

void detail::throw_rank_mismatch(const Range& range, int kernel_rank) {
  const Place& place = detail::info_of(range).place;
  throw UsageError(detail::format_text("{}:{}: the kernel takes {} indices, but its range has {}",
                                       place.file, place.line, kernel_rank, range.dimensions()));
}

}  // namespace ferrule
