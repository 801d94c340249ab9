#pragma once

#include <ferrule/portable/math/exponential.hpp>

namespace ferrule::math {

/// The error function, within four units in the last place.
FERRULE_HOST_DEVICE inline double erf(double x) {
  const double size = detail::magnitude(x);
  if (size >= 6) return detail::with_sign_of(x, 1);
  if (size >= 1) {
    // exp(x²)·erfc(x), from the highest power of t down: a Chebyshev fit from 1 to 6, within 2e-17.
    constexpr double coefficients[] = {
        0x1.57a5fe2b9b75ep-20,  0x1.0f9a79cee3e31p-19, -0x1.0cb4611cc29f6p-17,
        -0x1.af2329d757293p-17, 0x1.0cb1db32e0c9fp-14, 0x1.7b9fc8eb630e9p-15,
        -0x1.39085a31b18abp-11, 0x1.73101ea8fe252p-11, 0x1.17c838fea5806p-8,
        -0x1.8fa58eb5bd68fp-6,  0x1.258b13b0139fep-4,  -0x1.336ffbef08cbbp-3,
        0x1.f6ff20410599bp-3,   -0x1.4e102b9cf8512p-2, 0x1.6e9827d229d2dp-3};
    const double t = (size - 3) / (size + 3);
    double scaled = 0;
    FERRULE_UNROLL
    for (const double coefficient : coefficients) scaled = scaled * t + coefficient;
    return detail::with_sign_of(x, 1 - scaled * exp(-size * size));
  }
  // 2/√π · x·(1 − rest), where rest = x²/(1!·3) − x⁴/(2!·5) + …
  double rest = 0;
  FERRULE_UNROLL
  for (int n = 18; n >= 1; --n) rest = (1.0 / (2 * n + 1) - rest) * (x * x) * (1.0 / n);
  constexpr double excess = 0x1.06eba8214db69p-3;  // of 2/√π over 1
  return x + x * (excess - (1 + excess) * rest);
}

}  // namespace ferrule::math
