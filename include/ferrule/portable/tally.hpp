#pragma once

#include <ferrule/portable/atomic.hpp>
#include <ferrule/portable/detail/bits.hpp>
#include <ferrule/portable/detail/carry.hpp>

namespace ferrule {

/// A sum of doubles that any thread may add to. It is exact, so its value does not depend on the
/// order of the additions. It takes 280 bytes, and an addition takes two integer atomics. All zeros
/// is an empty tally, so a new `Array<Tally>` is ready to use.
class Tally {
 public:
  /// Adds x, with no rounding.
  FERRULE_HOST_DEVICE void add(double x) {
    const auto bits = detail::same_bits<Word>(x);
    const int exponent = static_cast<int>(bits >> 52 & 0x7ff);
    const Word fraction = bits & ((Word{1} << 52) - 1);
    if (exponent == 0x7ff) {
      atomic_or(infinities_, fraction != 0 ? both_signs : x > 0 ? plus_infinity : minus_infinity);
      return;
    }
    // x = ±digits · 2^(position − 1074)
    const Word digits = exponent > 0 ? fraction | Word{1} << 52 : fraction;
    const int position = exponent > 0 ? exponent - 1 : 0;
    const auto signed_digits = static_cast<std::int64_t>(x < 0 ? 0 - digits : digits);
    const int shift = position % 64;
    const auto low = static_cast<std::int64_t>(static_cast<Word>(signed_digits) << shift);
    const std::int64_t high = (signed_digits >> 1 >> (63 - shift)) + (low < 0 ? 1 : 0);
    std::int64_t carry = high + add_to_word(position / 64, low);
    for (int k = position / 64 + 1; carry != 0 && k < word_count; ++k)
      carry = add_to_word(k, carry);
  }

  /// The sum, rounded once to the nearest double. No addition may be in progress.
  FERRULE_HOST_DEVICE double value() const {
    constexpr double infinity = detail::Limits<double>::infinity;
    if (infinities_ == both_signs) return __builtin_nan("");
    if (infinities_ != 0) return infinities_ == plus_infinity ? infinity : -infinity;
    int top = word_count - 1;
    while (top > 0 && words_[top] == 0) --top;
    return words_[top] < 0 ? -magnitude(true) : magnitude(false);
  }

  /// The tally of both lists of terms. No addition to either may be in progress.
  FERRULE_HOST_DEVICE friend Tally operator+(Tally left, const Tally& right) {
    int carry = 0;
    for (int k = 0; k < word_count; ++k) {
      carry = detail::add_with_carry(left.words_[k], carry);
      carry += detail::add_with_carry(left.words_[k], right.words_[k]);
    }
    left.infinities_ |= right.infinities_;
    return left;
  }

 private:
  using Word = std::uint64_t;
  // Room for every double, and for 2⁶⁴ of the largest.
  static constexpr int word_count = 34;
  static constexpr Word plus_infinity = 1;
  static constexpr Word minus_infinity = 2;
  static constexpr Word both_signs = 3;

  // Words are signed, so a change of the total's sign does not ripple. Returns the carry.
  FERRULE_INLINE std::int64_t add_to_word(int k, std::int64_t amount) {
    if (amount == 0) return 0;
    std::int64_t word = atomic_add(words_[k], amount);
    return detail::add_with_carry(word, amount);
  }

  FERRULE_HOST_DEVICE double magnitude(bool negate) const {
    Word digits[word_count];
    Word borrow = 0;
    Word negation_carry = 1;
    int top = 0;
    for (int k = 0; k < word_count; ++k) {
      digits[k] = static_cast<Word>(words_[k]) - borrow;
      borrow = words_[k] < static_cast<std::int64_t>(borrow) ? 1 : 0;
      if (negate) {
        digits[k] = ~digits[k] + negation_carry;
        negation_carry = digits[k] == 0 ? negation_carry : 0;
      }
      top = digits[k] != 0 ? k : top;
    }
    // The leading 64 bits, with any lower bit folded into the last, round as the whole would.
    Word leading = digits[top];
    Word next = top > 0 ? digits[top - 1] : 0;
    int exponent = 64 * top - 1074;
    for (; top > 0 && leading >> 63 == 0; --exponent, next <<= 1)
      leading = leading << 1 | next >> 63;
    for (int k = 0; k < top - 1; ++k) next |= digits[k];
    return detail::times_power_of_two(static_cast<double>(leading | (next != 0 ? 1 : 0)), exponent);
  }

  std::int64_t words_[word_count]{};
  Word infinities_ = 0;
};

}  // namespace ferrule
