// A step of each example simulation, against the same step written without Ferrule.

#include <algorithm>
#include <memory>

#include "../harness.hpp"
#include "peers.hpp"

namespace bench {
namespace {

// Arrays whose raw pointers a peer uses.
class PeerMemory {
 public:
  explicit PeerMemory(fr::Context& ctx) : ctx_(ctx) {}

  template <class T>
  T* take(fr::Array<T> array) {
    // A guard keeps its array's memory alive.
    const auto guard = std::make_shared<fr::Guard<T>>(update(array).on(ctx_));
    guards_.push_back(guard);
    return guard->data();
  }

  template <class T>
  std::vector<T> read_back(T* data, Index size) {
    return fr::Array<T>::wrap(ctx_, data, size).to_host();
  }

 private:
  fr::Context& ctx_;
  std::vector<std::shared_ptr<void>> guards_;
};

struct Contest {
  fr::Context& ctx;
  bool is_gpu;

  // A step's time depends on how far the particles have mixed, so both sides take the same steps.
  template <class State>
  void run(const char* task, Index size, const Action& ours, State& state) const {
    constexpr int turns = 7;
    const int steps = is_gpu ? 10 : 1;
    const auto theirs = [&] {
#ifdef FERRULE_WITH_CUDA
      if (is_gpu) return cuda::step(ctx, state);
#endif
      plain::step(ctx, state);
    };
    const auto seconds_for = [&](const Action& step) {
      return seconds_of([&] {
               for (int k = 0; k < steps; ++k) step();
               ctx.synchronize();
             }) /
             steps;
    };
    std::vector<double> times[2];
    for (int turn = 0; turn < turns; ++turn) {
      times[0].push_back(seconds_for(ours));
      times[1].push_back(seconds_for(theirs));
    }
    for (std::vector<double>& samples : times) std::ranges::sort(samples);
    print({task, std::to_string(size), is_gpu ? "CUDA by hand" : "plain loops", times[0][turns / 2],
           times[1][turns / 2]});
  }

  // Particles start in the order of their cells, and after a long run are in none.
  void compare_plasma(int side, int particles_per_cell, bool is_mixed) const {
    plasma::Simulation ours(ctx, {}, side, particles_per_cell);
    if (is_mixed) {
      Vector keys = random_vector(ours.x.size(), 1);
      fr::sort(ctx, keys, ours.x, ours.y, ours.vx, ours.vy);
    }
    PeerMemory memory(ctx);
    PlasmaState state{ours.slab,
                      static_cast<int>(ours.x.size()),
                      memory.take(ours.x.clone(ctx)),
                      memory.take(ours.y.clone(ctx)),
                      memory.take(ours.vx.clone(ctx)),
                      memory.take(ours.vy.clone(ctx)),
                      memory.take(ours.field.clone(ctx)),
                      memory.take(ours.field.clone(ctx))};
    run(
        is_mixed ? "plasma, mixed" : "plasma, sorted", state.particles, [&] { ours.step(ctx); },
        state);
    require_agreement(ctx, "the field", Vector(ours.own_field()),
                      Vector(memory.read_back(state.field, ours.slab.size())), 1e-9);
  }

  void compare_liquid(Index side) const {
    liquid::Simulation ours(ctx, side);
    const Index atoms = ours.positions.size();
    PeerMemory memory(ctx);
    LiquidState state{ours.cube,
                      static_cast<int>(atoms),
                      memory.take(ours.positions.clone(ctx)),
                      memory.take(ours.velocities.clone(ctx)),
                      memory.take(fr::Array<liquid::Point>(atoms)),
                      memory.take(fr::Array<liquid::Point>(atoms)),
                      memory.take(fr::Array<int>(atoms)),
                      memory.take(fr::Array<int>(atoms)),
                      memory.take(fr::Array<int>(atoms))};
    run("molecular dynamics", atoms, [&] { ours.step(ctx); }, state);
    const auto kinetic_energy = [](const std::vector<liquid::Point>& velocities) {
      double twice = 0;
      for (const liquid::Point& v : velocities) twice += v.x * v.x + v.y * v.y + v.z * v.z;
      return twice / 2;
    };
    require_agreement("the kinetic energy", kinetic_energy(ours.velocities.to_host()),
                      kinetic_energy(memory.read_back(state.velocities, atoms)), 1e-9);
  }

  void compare_elements(int elements) const {
    const Vector u = random_vector(Index{elements} * spectral::points, 1);
    const Vector geometry = random_vector(spectral::factors * u.size(), 2);
    Vector v(u.size());
    PeerMemory memory(ctx);
    ElementState state{spectral::gauss_lobatto(), elements,
                       memory.take<double>(geometry.clone(ctx)), memory.take<double>(u.clone(ctx)),
                       memory.take(fr::Array<double>(u.size()))};
    run(
        "element operator", elements, [&] { spectral::apply_laplacian(ctx, geometry, u, v); },
        state);
    require_agreement(ctx, "the Laplacian", v, Vector(memory.read_back(state.v, v.size())), 1e-13);
  }
};

}  // namespace

void compare_simulations_on_gpu() {
  fr::Context ctx("cuda");
  begin_table(ctx, "a step of each simulation");
  const Contest contest{ctx, true};
  for (const bool is_mixed : {false, true}) contest.compare_plasma(1024, 16, is_mixed);
  contest.compare_liquid(100);
  contest.compare_elements(100'000);
}

void compare_simulations_on_one_core() {
  fr::Context ctx("host", {.threads = 1});
  begin_table(ctx, "a step of each simulation, on one core");
  const Contest contest{ctx, false};
  for (const bool is_mixed : {false, true}) contest.compare_plasma(512, 16, is_mixed);
  contest.compare_liquid(32);
  contest.compare_elements(10'000);
}

}  // namespace bench
