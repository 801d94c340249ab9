#pragma once

#include <cstdint>
#include <ferrule/runtime/detail/launch.hpp>

namespace ferrule::detail {

struct RadixSortJob {
  const std::uint64_t* keys;
  std::uint64_t* keys_out;
  const std::uint32_t* positions;
  std::uint32_t* positions_out;
  Index size;
  int first_bit;
  int end_bit;
};

// The vendor's stable sort, as the operation of `launch`.
void gpu_radix_sort(Context& ctx, Launch& launch, const RadixSortJob& job);

}  // namespace ferrule::detail
