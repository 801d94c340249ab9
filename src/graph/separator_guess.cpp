#include "graph/separator_guess.hpp"

#include <cmath>
#include <ferrule/portable/math.hpp>

namespace ferrule::detail {
namespace {

// A search ends after this many vertices, and the rest is extrapolated.
constexpr Index most_reached = 200'000;

struct Level {
  Index reached;  // up to and with this level
  Index size;
  Index separating;  // those that lead on
};

class LevelStructure {
 public:
  LevelStructure(std::span<const Index> starts, const Vertex* neighbours)
      : starts_(starts), neighbours_(neighbours) {}

  // It ends once it has that many. Dense rows lead nowhere, as an ordering takes them last.
  void search(Vertex seed, Index enough) {
    const Index n = std::ssize(starts_) - 1;
    const auto most_neighbours = static_cast<Index>(16 + 10 * std::sqrt(static_cast<double>(n)));
    depths_.assign(n, 0);
    levels.clear();
    std::vector<Vertex> queue{furthest = seed};
    depths_[seed] = 1;
    for (Index first = 0; first < std::ssize(queue) && first < enough;) {
      const Index end = std::ssize(queue);
      // A neighbour is at most one level away, so three marks tell them apart.
      const auto next = static_cast<std::uint8_t>(depths_[queue[first]] % 3 + 1);
      Level& level = levels.emplace_back(Level{end, end - first, 0});
      for (; first < end; ++first) {
        const Vertex v = queue[first];
        if (starts_[v + 1] - starts_[v] > most_neighbours) continue;
        bool leads_on = false;
        for (Index e = starts_[v]; e < starts_[v + 1]; ++e) {
          std::uint8_t& depth = depths_[neighbours_[e]];
          if (depth == 0) queue.push_back(neighbours_[e]);
          depth = depth == 0 ? next : depth;
          leads_on |= depth == next;
        }
        level.separating += leads_on ? 1 : 0;
        if (leads_on) furthest = v;
      }
    }
  }

  // The first that has reached so many.
  const Level& level_at(Index reached) const {
    std::size_t k = 0;
    while (k + 1 < levels.size() && levels[k].reached < reached) ++k;
    return levels[k];
  }

  std::vector<Level> levels;
  Vertex furthest = no_vertex;

 private:
  std::span<const Index> starts_;
  const Vertex* neighbours_;
  std::vector<std::uint8_t> depths_;
};

}  // namespace

double guess_separator(std::span<const Index> starts, const Vertex* neighbours) {
  const Index n = std::ssize(starts) - 1;
  Vertex seed = 0;
  while (seed < n && starts[seed + 1] - starts[seed] < 3) ++seed;
  if (seed == n) return 0;
  LevelStructure structure(starts, neighbours);
  structure.search(seed, most_reached);
  const Index enough = smaller(n / 2, most_reached);
  structure.search(structure.furthest, enough);
  const Level& last = structure.level_at(enough);
  const Level& early = structure.level_at(last.reached / 8);
  // In a network with short paths, each level has most of all that it has reached.
  if (last.reached < enough || 2 * last.size > last.reached || early.separating == 0 ||
      last.separating == 0) {
    return 0;
  }
  const auto log_of_ratio = [](Index a, Index b) {
    return math::log(static_cast<double>(a) / static_cast<double>(b));
  };
  // It grows as the square root of the vertices in two dimensions, and with the power 2/3 in three.
  const double power = log_of_ratio(last.separating, early.separating) /
                       larger(1.0, log_of_ratio(last.reached, early.reached));
  return static_cast<double>(last.separating) *
         math::exp(smaller(larger(power, 0.0), 2.0 / 3) *
                   larger(0.0, log_of_ratio(n, 2 * last.reached)));
}

}  // namespace ferrule::detail
