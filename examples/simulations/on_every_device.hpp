#pragma once

#include <cstdio>
#include <cstring>
#include <ferrule/runtime/context.hpp>
#include <functional>
#include <vector>

// Runs a simulation on the best device, on `host` and on `sim`, and compares the bits of its
// result.
inline bool has_same_bits_everywhere(
    const std::function<std::vector<double>(ferrule::Context&)>& simulate) {
  ferrule::Context best;
  const std::vector<double> expected = simulate(best);
  for (const char* device : {"host", "sim"}) {
    if (best.device().name() == device) continue;
    ferrule::Context ctx(device);
    const std::vector<double> result = simulate(ctx);
    if (result.size() != expected.size() ||
        std::memcmp(result.data(), expected.data(), result.size() * sizeof(double)) != 0) {
      std::printf("the bits on %s differ\n", device);
      return false;
    }
  }
  return true;
}
