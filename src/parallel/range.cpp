#include <ferrule/parallel/access.hpp>
#include <ferrule/parallel/range.hpp>

#include "runtime/format_text.hpp"

namespace ferrule {

Index Box::size() const {
  return detail::volume({sides_[0].size(), sides_[1].size(), sides_[2].size(), sides_[3].size()});
}

Range::Range(const Box& box, const char* label, Place place) : Range(box.size(), label, place) {
  info_.dimensions = box.dimensions_;
  for (int d = 0; d < box.dimensions_; ++d) info_.sides[d] = box.sides_[d];
}

Range::Range(const Box& box, const Layout& layout, const char* label, Place place)
    : Range(box, label, place) {
  detail::require_local_size("a box over ranks", layout, size_);
  join(layout);
}

Range detail::part_of(const Range& whole, Interval items, int part, bool is_last) {
  Range range = whole;
  range.size_ = items.size();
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

void detail::require_part(Interval part, Index size) {
  if (part.begin >= 0 && part.begin <= part.end && part.end <= size) return;
  throw UsageError(
      format_text("the part [{}, {}) is outside an array of {}", part.begin, part.end, size));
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
