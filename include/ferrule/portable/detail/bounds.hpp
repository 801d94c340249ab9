#pragma once

// The errors of `sim`'s bounds checks. They name no file, and so take the place of the launch.

#include <cstdio>
#include <ferrule/portable/detail/checker.hpp>
#include <ferrule/portable/throw.hpp>

namespace ferrule::detail {

FERRULE_INLINE constexpr bool is_outside(Index i, Index size) {
  return static_cast<std::uint64_t>(i) >= static_cast<std::uint64_t>(size);
}

class BoundsMessage {
 public:
  BoundsMessage& text(const char* words) { return append("%s", words); }

  BoundsMessage& numbers(const Index* values, int count, const char* separator = "") {
    for (int k = 0; k < count; ++k)
      text(k > 0 ? separator : "").append("%lld", static_cast<long long>(values[k]));
    return *this;
  }

  [[noreturn]] void fail() const { throw ItemFailure(text_, nullptr, 0); }

 private:
  template <class Value>
  BoundsMessage& append(const char* format, Value value) {
    const int written = std::snprintf(text_ + length_, sizeof text_ - length_, format, value);
    length_ = smaller(length_ + written, failure_text_capacity - 1);
    return *this;
  }

  char text_[failure_text_capacity]{};
  int length_ = 0;
};

// For an index that is out of bounds, or an array whose accesses are followed.
FERRULE_NO_INLINE inline void check_element(Watch& watch, const void* data, Index i, Index size,
                                            std::size_t element_bytes) {
  if (is_outside(i, size)) {
    BoundsMessage message;
    message.text("element ").numbers(&i, 1).text(" is outside an array of ").numbers(&size, 1);
    message.fail();
  }
  watch.touch(static_cast<const char*>(data) + i * element_bytes, element_bytes);
}

[[noreturn]] FERRULE_NO_INLINE inline void fail_outside_view(const Index* indices,
                                                             const Index* extents, int rank) {
  BoundsMessage message;
  message.text("element (").numbers(indices, rank, ", ").text(") is outside a view of ");
  message.numbers(extents, rank, " x ").fail();
}

[[noreturn]] FERRULE_NO_INLINE inline void fail_outside_part(Index begin, Index end, Index size) {
  const Index ends[] = {begin, end};
  BoundsMessage message;
  message.text("the part [").numbers(ends, 2, ", ").text(") is outside an extent of ");
  message.numbers(&size, 1).fail();
}

FERRULE_INLINE void check_part([[maybe_unused]] const Watch* watch, [[maybe_unused]] Index begin,
                               [[maybe_unused]] Index end, [[maybe_unused]] Index size) {
#if !FERRULE_DEVICE_PASS
  if (watch != nullptr && (begin < 0 || end < begin || end > size))
    fail_outside_part(begin, end, size);
#endif
}

}  // namespace ferrule::detail
