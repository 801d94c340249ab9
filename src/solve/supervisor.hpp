#pragma once

#include <ferrule/runtime/context.hpp>

namespace ferrule::detail {

// Looks at an attempt after fixed counts of its iterations, and may end it for a better step.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  // Above `done`, or `no_index`.
  virtual Index next_checkpoint(Index done) const = 0;
  // `remaining` is the iterations that the latest rate predicts. Collective.
  virtual void consider(Context& ctx, Index done, double remaining) = 0;
  virtual bool has_moved_on() const = 0;
};

}  // namespace ferrule::detail
