#pragma once

// A small library of nuclear data. It is compiled apart from the kernels that call it.

#include <ferrule/parallel/arena.hpp>
#include <vector>

namespace transport {

using ferrule::Index;

// Values at ascending energies, with straight lines between them.
struct Table {
  Index points;
  const double* energies;
  const double* values;
};

struct Nuclide {
  const Table* absorption;
  const Table* scattering;
};

struct Component {
  const Nuclide* nuclide;
  double density;
};

struct Material {
  Index component_count;
  const Component* components;
};

// Interactions in a unit of length.
struct Rates {
  double absorption;
  double scattering;
};

FERRULE_BEGIN_DEVICE_CODE
// Fails its work item if the energy is outside the tables.
FERRULE_HOST_DEVICE Rates rates_at(const Material& material, double energy);
FERRULE_END_DEVICE_CODE

// Cross sections of the form constant + slope·energy, which tables hold exactly.
struct Ingredient {
  double density;
  double absorption;
  double absorption_slope;
  double scattering;
};

// The tables cover energies from 0 to 1.
Material* make_material(ferrule::Arena& arena, const std::vector<Ingredient>& ingredients);

}  // namespace transport
