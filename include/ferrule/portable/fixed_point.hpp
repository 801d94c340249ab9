#pragma once

// What kernels see of an `Accumulator`.

#include <ferrule/portable/atomic.hpp>
#include <ferrule/portable/detail/carry.hpp>
#include <ferrule/portable/span.hpp>

namespace ferrule {

namespace detail {

// A cell holds wraps · 2⁶⁴ + low units. Counting the wraps makes the sum exact however far it
// strays on the way, so whether it overflows does not depend on the order of the terms.
struct FixedPoint {
  double range;
  double units_per_one;  // a power of two that puts the range in (2⁶¹, 2⁶²]
  double unit;

  FERRULE_INLINE double value(std::int64_t low) const { return static_cast<double>(low) * unit; }
  FERRULE_INLINE bool holds(std::int64_t low, std::int32_t wraps) const {
    return wraps == 0 && __builtin_fabs(value(low)) <= range;
  }
};

struct WideCell {
  std::int64_t low;
  std::int64_t wraps;

  FERRULE_INLINE friend WideCell operator+(WideCell left, WideCell right) {
    left.wraps += right.wraps + add_with_carry(left.low, right.low);
    return left;
  }
};

}  // namespace detail

/// What a kernel receives for `update(accumulator)`.
class Adder {
 public:
  Adder() = default;
  FERRULE_INLINE Adder(Span<std::int64_t> low, Span<std::int32_t> wraps, detail::FixedPoint format,
                       bool is_serial)
      : low_(low), wraps_(wraps), format_(format), is_serial_(is_serial) {}

  /// Adds x to a cell, from any item. A term that is NaN or beyond the range fails the kernel.
  FERRULE_INLINE void add(Index cell, double x) const {
    if (!(__builtin_fabs(x) <= format_.range))
      FERRULE_THROW("a term is NaN or beyond the accumulator's range");
    const auto amount = static_cast<std::int64_t>(x * format_.units_per_one);
    std::int64_t& low = low_[cell];
    std::int64_t sum = is_serial() ? load_afresh(low) : atomic_add(low, amount);
    const int wrap = detail::add_with_carry(sum, amount);
    if (is_serial()) low = sum;
    if (wrap != 0) atomic_add(wraps_[cell], wrap);
  }

  /// The number of cells.
  FERRULE_INLINE Index size() const { return low_.size(); }

 private:
  FERRULE_INLINE bool is_serial() const { return !FERRULE_DEVICE_PASS && is_serial_; }

  // Volatile, or a loop over independent items would be vectorised.
  FERRULE_INLINE static std::int64_t load_afresh(const volatile std::int64_t& low) { return low; }

  Span<std::int64_t> low_;
  Span<std::int32_t> wraps_;
  detail::FixedPoint format_{};
  bool is_serial_ = false;
};

/// What a kernel receives for `read(accumulator)`.
class Sums {
 public:
  Sums() = default;
  FERRULE_INLINE Sums(Span<const std::int64_t> low, Span<const std::int32_t> wraps,
                      detail::FixedPoint format)
      : low_(low), wraps_(wraps), format_(format) {}

  /// A cell's sum. One that is beyond the range fails the kernel.
  FERRULE_INLINE double operator[](Index cell) const {
    if (!format_.holds(low_[cell], wraps_[cell]))
      FERRULE_THROW("a sum is beyond the accumulator's range");
    return format_.value(low_[cell]);
  }

  /// The number of cells.
  FERRULE_INLINE Index size() const { return low_.size(); }

 private:
  Span<const std::int64_t> low_;
  Span<const std::int32_t> wraps_;
  detail::FixedPoint format_{};
};

}  // namespace ferrule
