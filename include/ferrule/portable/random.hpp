#pragma once

#include <cstdint>
#include <ferrule/portable/math/exponential.hpp>
#include <ferrule/portable/math/trigonometric.hpp>

namespace ferrule {

/// 128 bits, lowest word first.
struct PhiloxBlock {
  std::uint32_t word[4];
};

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): a keyed shuffle of all counters.
FERRULE_INLINE constexpr PhiloxBlock philox(PhiloxBlock counter, std::uint64_t key) {
  auto low_key = static_cast<std::uint32_t>(key);
  auto high_key = static_cast<std::uint32_t>(key >> 32);
  FERRULE_UNROLL
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * counter.word[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter.word[2];
    counter = {{static_cast<std::uint32_t>(second >> 32) ^ counter.word[1] ^ low_key,
                static_cast<std::uint32_t>(second),
                static_cast<std::uint32_t>(first >> 32) ^ counter.word[3] ^ high_key,
                static_cast<std::uint32_t>(first)}};
    low_key += 0x9E3779B9;
    high_key += 0xBB67AE85;
  }
  return counter;
}

/// Random numbers that depend only on a seed, a stream and a position. Give each particle or cell
/// its own stream, and results do not depend on which thread draws them.
class RandomStream {
 public:
  /// `position` counts the draws to skip.
  FERRULE_INLINE RandomStream(std::uint64_t seed, std::uint64_t stream, std::uint64_t position = 0)
      : seed_(seed), stream_(stream), position_(position) {
    if (position % 2 != 0) next_block();
  }

  /// 64 random bits.
  FERRULE_INLINE std::uint64_t bits() {
    const std::uint64_t drawn = position_ % 2 == 0 ? next_block() : spare_;
    ++position_;
    return drawn;
  }

  /// Uniform, and strictly between 0 and 1.
  FERRULE_INLINE double uniform() { return to_uniform(bits()); }

  /// Normal, with mean 0 and variance 1, by Box and Muller's method. It takes two draws.
  FERRULE_INLINE double normal() {
    const double radius = detail::square_root(-2 * math::log(uniform()));
    // The lowest two bits choose the quadrant, and the highest an angle within it.
    const std::uint64_t drawn = bits();
    const double angle = (to_uniform(drawn) - 0.5) * detail::half_pi().high;
    return radius * detail::sine({{angle, 0}, static_cast<int>(drawn % 4)});
  }

  /// The draws so far. With the seed and the stream, it resumes the sequence.
  FERRULE_INLINE std::uint64_t position() const { return position_; }

 private:
  FERRULE_INLINE static double to_uniform(std::uint64_t drawn) {
    return (static_cast<double>(drawn >> 12) + 0.5) * 0x1p-52;
  }

  FERRULE_INLINE std::uint64_t next_block() {
    const std::uint64_t number = position_ / 2;
    const PhiloxBlock block =
        philox({{static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32),
                 static_cast<std::uint32_t>(stream_), static_cast<std::uint32_t>(stream_ >> 32)}},
               seed_);
    spare_ = block.word[2] | std::uint64_t{block.word[3]} << 32;
    return block.word[0] | std::uint64_t{block.word[1]} << 32;
  }

  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t position_;
  std::uint64_t spare_ = 0;
};

}  // namespace ferrule
