#include <fmt/core.h>

#include <ferrule/parallel/range.hpp>

namespace ferrule {
namespace {

Index length(const Interval& side) { return side.end > side.begin ? side.end - side.begin : 0; }

}  // namespace

Range::Range(const Box& box, const char* label, Place place)
    : size_(detail::volume({length(box.sides[0]), length(box.sides[1]), length(box.sides[2])})),
      rank_(box.rank),
      sides_{box.sides[0], box.sides[1], box.sides[2]},
      info_{label, place} {}

Index detail::volume(std::initializer_list<Index> extents) {
  Index product = 1;
  for (const Index extent : extents) {
    if (extent < 0 || __builtin_mul_overflow(product, extent, &product)) {
      throw UsageError(fmt::format("the extent {} is negative or too large", extent));
    }
  }
  return product;
}

void detail::throw_negative_range(Index count, Place place) {
  throw UsageError(
      fmt::format("{}:{}: a range cannot have {} items", place.file, place.line, count));
}

void detail::throw_rank_mismatch(const Range& range, int kernel_rank) {
  const Place& place = range.info().place;
  throw UsageError(fmt::format("{}:{}: the kernel takes {} indices, but its range has {}",
                               place.file, place.line, kernel_rank, range.rank()));
}

}  // namespace ferrule
