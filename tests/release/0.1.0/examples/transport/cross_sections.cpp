#include "cross_sections.hpp"

namespace transport {

FERRULE_BEGIN_DEVICE_CODE
namespace {

FERRULE_LARGE_FUNCTION double interpolate(const Table& table, double energy) {
  Index low = 0;
  Index high = table.points - 1;
  if (!(energy >= table.energies[low] && energy <= table.energies[high])) {
    FERRULE_THROW("the energy is outside the table");
  }
  while (high - low > 1) {
    const Index middle = (low + high) / 2;
    (table.energies[middle] <= energy ? low : high) = middle;
  }
  const double share =
      (energy - table.energies[low]) / (table.energies[high] - table.energies[low]);
  return table.values[low] + share * (table.values[high] - table.values[low]);
}

}  // namespace

FERRULE_HOST_DEVICE Rates rates_at(const Material& material, double energy) {
  Rates rates{0, 0};
  for (Index k = 0; k < material.component_count; ++k) {
    const Component& component = material.components[k];
    rates.absorption += component.density * interpolate(*component.nuclide->absorption, energy);
    rates.scattering += component.density * interpolate(*component.nuclide->scattering, energy);
  }
  return rates;
}
FERRULE_END_DEVICE_CODE

namespace {

// Returns the device's address.
const Table* make_table(ferrule::Arena& arena, Index points, double constant, double slope) {
  auto* energies = arena.make_array<double>(points);
  auto* values = arena.make_array<double>(points);
  for (Index k = 0; k < points; ++k) {
    const double step = static_cast<double>(k) / static_cast<double>(points - 1);
    energies[k] = step * step;
    values[k] = constant + slope * energies[k];
  }
  return arena.on_device(
      arena.make<Table>(points, arena.on_device(energies), arena.on_device(values)));
}

}  // namespace

Material* make_material(ferrule::Arena& arena, const std::vector<Ingredient>& ingredients) {
  const Index count = std::ssize(ingredients);
  auto* components = arena.make_array<Component>(count);
  for (Index k = 0; k < count; ++k) {
    const Ingredient& given = ingredients[k];
    const auto* nuclide = arena.make<Nuclide>(
        make_table(arena, 200 + 50 * k, given.absorption, given.absorption_slope),
        make_table(arena, 30, given.scattering, 0));
    components[k] = {arena.on_device(nuclide), given.density};
  }
  return arena.make<Material>(count, arena.on_device(components));
}

}  // namespace transport
