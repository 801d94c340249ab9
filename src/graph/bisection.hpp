#pragma once

#include "graph/separator.hpp"

namespace ferrule::detail {

struct Bisection {
  std::vector<Side> sides;
  Index weights[3]{};

  Bisection(const WeightedGraph& graph, std::vector<Side> of_vertices);

  // The separator's weight, raised as the sides grow uneven.
  double cost() const;
};

// Moves vertices out of the separator, in the manner of Fiduccia and Mattheyses.
void refine(const WeightedGraph& graph, Bisection& bisection);

}  // namespace ferrule::detail
