#pragma once

#include <ferrule/portable/index.hpp>

namespace ferrule::detail {

// word += amount, modulo 2⁶⁴. Returns the multiple of 2⁶⁴ that this loses: −1, 0 or 1.
FERRULE_INLINE int add_with_carry(std::int64_t& word, std::int64_t amount) {
#if FERRULE_DEVICE_PASS
  const std::int64_t before = word;
  word = static_cast<std::int64_t>(static_cast<std::uint64_t>(before) + amount);
  const bool wraps = ((before ^ word) & (amount ^ word)) < 0;
#else
  const bool wraps = __builtin_add_overflow(word, amount, &word);
#endif
  return !wraps ? 0 : amount > 0 ? 1 : -1;
}

}  // namespace ferrule::detail
