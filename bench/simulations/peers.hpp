#pragma once

// The simulations of examples/simulations/, written without Ferrule: as plain loops for one core,
// and in CUDA. Both may fuse multiply-adds, and neither repeats its bits on another device.

#include <vector>

#include "../../examples/simulations/liquid.hpp"
#include "../../examples/simulations/plasma.hpp"
#include "../../examples/simulations/spectral_elements.hpp"

namespace bench {

// The pointers are into the memory of the device that steps them.
struct PlasmaState {
  plasma::Slab slab;
  int particles;
  double *x, *y, *vx, *vy;
  double *field, *current;
};

struct LiquidState {
  liquid::Cube cube;
  int atoms;
  liquid::Point *positions, *velocities, *spare_positions, *spare_velocities;
  int *cells, *tickets, *starts;
};

struct ElementState {
  spectral::Basis basis;
  int elements;
  const double *geometry, *u;
  double* v;
};

namespace plain {
void step(ferrule::Context& ctx, PlasmaState& state);
void step(ferrule::Context& ctx, LiquidState& state);
void step(ferrule::Context& ctx, ElementState& state);
}  // namespace plain

// These take only the stream from the context.
namespace cuda {
void step(ferrule::Context& ctx, PlasmaState& state);
void step(ferrule::Context& ctx, LiquidState& state);
void step(ferrule::Context& ctx, ElementState& state);
}  // namespace cuda

}  // namespace bench
