#pragma once

// Kernels for tests that are compiled without the accelerator's compiler.

#include <ferrule/parallel/array.hpp>

namespace support {

using Words = ferrule::Array<std::uint64_t>;

// to[i] = 3·from[i] + offset
void assign(ferrule::Context& ctx, const Words& from, std::uint64_t offset, Words& to);
// to[i] = 5·to[i] + from[i]
void accumulate(ferrule::Context& ctx, const Words& from, Words& to);
std::uint64_t total(ferrule::Context& ctx, const Words& x);

}  // namespace support
