#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace ferrule::detail {

// Only a hint. It makes the first touch of a large allocation several times faster.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (bytes < 2 * huge_page) return;
  const std::size_t before_first = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
  madvise(static_cast<char*>(data) + before_first, (bytes - before_first) / huge_page * huge_page,
          MADV_HUGEPAGE);
#endif
}

}  // namespace ferrule::detail
