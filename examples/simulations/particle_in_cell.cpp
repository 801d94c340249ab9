// A drifting plasma hands its energy to the field in a quarter of a period. The field has the same
// bits on every device, and on any number of ranks.

#include <algorithm>
#include <cmath>

#include "on_every_device.hpp"
#include "plasma.hpp"

#ifdef WITH_MPI
#include <ferrule/mpi.hpp>
#endif

namespace fr = ferrule;
using fr::Index;

constexpr int side = 24;
constexpr int particles_per_cell = 8;
constexpr int steps = 16;

plasma::Simulation simulate(fr::Context& ctx, const fr::Communicator& ranks) {
  plasma::Simulation simulation(ctx, ranks, side, particles_per_cell);
  for (int step = 0; step < steps; ++step) simulation.step(ctx);
  return simulation;
}

bool run(const fr::Communicator& world) {
  std::vector<double> whole;
  const bool repeats = has_same_bits_everywhere(
      [&](fr::Context& ctx) { return whole = simulate(ctx, {}).own_field(); });

  fr::Context ctx = world.make_context();
  const plasma::Simulation own = simulate(ctx, world);
  const bool matches = std::ranges::equal(
      own.own_field(),
      std::span(whole).subspan(own.rows.first() * own.slab.width(), own.slab.size()));

  const fr::Box nodes(own.slab.rows, side);
  const double total = fr::sum(
      ctx, {nodes, fr::Layout::from_local_size(world, nodes.size())},
      fr::view<2>(read(own.field, own.slab.size()), own.slab.rows, side),
      FERRULE_LAMBDA(Index j, Index i, fr::View<const double[2], 2> e) { return e(j, i, 1); });
  const double mean = total / (side * side);
  const double expected = plasma::drift_speed * std::sin(steps * plasma::time_step);
  if (world.rank() == 0) {
    std::printf("on %d ranks the mean field is %.17g; theory gives %.3f\n", world.size(), mean,
                expected);
  }
  return repeats && matches && std::abs(mean - expected) < 0.01;
}

int main([[maybe_unused]] int argc, [[maybe_unused]] char** argv) {
#ifdef WITH_MPI
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const bool is_right = run(fr::mpi::communicator(MPI_COMM_WORLD));
  MPI_Finalize();
#else
  const bool is_right = run({});
#endif
  return is_right ? 0 : 1;
}
