// A crystal melts, and keeps its energy. The motion is chaotic, yet every device gives the same
// bits.

#include <cmath>

#include "liquid.hpp"
#include "on_every_device.hpp"

int main() {
  constexpr ferrule::Index side = 10;
  constexpr int steps = 100;
  bool keeps_energy = true;
  const bool repeats = has_same_bits_everywhere([&](ferrule::Context& ctx) {
    liquid::Simulation simulation(ctx, side);
    simulation.step(ctx);
    const double first = simulation.energy(ctx);
    for (int step = 1; step < steps; ++step) simulation.step(ctx);
    const double last = simulation.energy(ctx);
    std::printf("on %s an atom's energy went from %.17g to %.17g\n", ctx.device().name().c_str(),
                first, last);
    keeps_energy &= std::abs(last - first) < 0.01;
    const liquid::Point atom = simulation.positions.at(0);
    return std::vector{last, atom.x, atom.y, atom.z};
  });
  return repeats && keeps_energy ? 0 : 1;
}
