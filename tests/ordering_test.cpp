// The parts of nested dissection.

#include <algorithm>

#include "graph/separator.hpp"
#include "support.hpp"

namespace {

TEST(Dissection, NeverPrefersToLeaveASideEmpty) {
  for (const fr::detail::Vertex size : {3, 5, 9, 40}) {
    fr::detail::WeightedGraph path;
    for (fr::detail::Vertex v = 0; v < size; ++v) {
      if (v > 0) path.neighbours.items.push_back(v - 1);
      if (v + 1 < size) path.neighbours.items.push_back(v + 1);
      path.neighbours.end_list();
      path.weights.push_back(1);
    }
    const auto sides = fr::detail::find_separator(path);
    EXPECT_EQ(std::ranges::count(sides, 0) + std::ranges::count(sides, 1), size - 1) << size;
    EXPECT_GE(std::ranges::count(sides, 0), size / 2 - 1) << size;
    EXPECT_GE(std::ranges::count(sides, 1), size / 2 - 1) << size;
  }
}

}  // namespace
