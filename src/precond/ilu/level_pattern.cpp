#include "precond/ilu/level_pattern.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

namespace ferrule::detail {
namespace {

// Saad, Iterative Methods for Sparse Linear Systems, section 10.3.3.
std::optional<Lists> fill_to_level(const Lists& pattern, std::span<const Vertex> rows, int levels,
                                   Index most_entries) {
  constexpr std::uint8_t absent = UINT8_MAX;
  const Vertex n = pattern.size();
  Lists filled;
  std::vector<std::uint8_t> level_of_entry;
  std::vector<Index> diagonal_of(n);
  std::vector<std::uint8_t> level_of(n, absent);  // in the present row
  std::vector<Vertex> heap;                       // its columns that are not yet stored
  for (Vertex i = 0; i < n; ++i) {
    const auto add = [&](Vertex j, int level) {
      if (level_of[j] == absent) {
        heap.push_back(j);
        std::ranges::push_heap(heap, std::greater<>());
      }
      level_of[j] = static_cast<std::uint8_t>(smaller<int>(level_of[j], level));
    };
    for (const Vertex j : pattern[rows[i]]) add(j, 0);
    add(i, 0);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, std::greater<>());
      const Vertex k = heap.back();
      heap.pop_back();
      const std::uint8_t own = std::exchange(level_of[k], absent);
      if (k == i) diagonal_of[i] = std::ssize(filled.items);
      filled.items.push_back(k);
      level_of_entry.push_back(own);
      if (k >= i || own >= levels) continue;
      for (Index e = diagonal_of[k] + 1; e < filled.starts[k + 1]; ++e) {
        if (const int level = own + level_of_entry[e] + 1; level <= levels)
          add(filled.items[e], level);
      }
    }
    filled.end_list();
    if (levels > 0 && std::ssize(filled.items) > most_entries) return std::nullopt;
  }
  return filled;
}

}  // namespace

Lists pattern_with_fill(const Lists& pattern, std::span<const Vertex> rows, int levels,
                        Index most_entries) {
  Lists filled;
  for (int k = most_entries == no_index ? levels : 0;; k = smaller(levels, k + 1 + k / 2)) {
    std::optional<Lists> next = fill_to_level(pattern, rows, k, most_entries);
    if (!next || next->items.size() == filled.items.size()) return filled;
    filled = std::move(*next);
    if (k == levels) return filled;
  }
}

}  // namespace ferrule::detail
