#include <algorithm>
#include <numeric>

#include "peer_kernels.hpp"

namespace bench::plain {

void step(ferrule::Context& /*ctx*/, PlasmaState& state) {
  const PlasmaState s = state;
  for (int p = 0; p < s.particles; ++p) push_particle(s, p, [](double* to, double x) { *to += x; });
  for (int k = 0; k < s.slab.side * s.slab.width(); ++k) update_field(s, k);
}

void step(ferrule::Context& /*ctx*/, LiquidState& state) {
  LiquidState s = state;
  const int cells = s.cube.cells * s.cube.cells * s.cube.cells + 1;
  std::fill_n(s.starts, cells, 0);
  for (int atom = 0; atom < s.atoms; ++atom) s.tickets[atom] = s.starts[drift_atom(s, atom)]++;
  std::exclusive_scan(s.starts, s.starts + cells, s.starts, 0);
  for (int atom = 0; atom < s.atoms; ++atom) sort_atom(s, atom);
  std::swap(s.positions, s.spare_positions);
  std::swap(s.velocities, s.spare_velocities);
  for (int atom = 0; atom < s.atoms; ++atom) kick_atom(s, atom);
  state = s;
}

void step(ferrule::Context& /*ctx*/, ElementState& state) {
  using spectral::p;
  using Block = double[p][p][p];
  const spectral::Basis basis = state.basis;
  const auto& d = basis.derivative;
  for (ferrule::Index e = 0; e < state.elements; ++e) {
    const Block& u = reinterpret_cast<const Block*>(state.u)[e];
    const Block* g = reinterpret_cast<const Block*>(state.geometry) + spectral::factors * e;
    Block x, y, z;
    for (int k = 0; k < p; ++k) {
      for (int j = 0; j < p; ++j) {
        for (int i = 0; i < p; ++i) {
          double dx = 0, dy = 0, dz = 0;
          for (int n = 0; n < p; ++n) {
            dx += d[i][n] * u[k][j][n];
            dy += d[j][n] * u[k][n][i];
            dz += d[k][n] * u[n][j][i];
          }
          x[k][j][i] = g[0][k][j][i] * dx + g[1][k][j][i] * dy + g[2][k][j][i] * dz;
          y[k][j][i] = g[1][k][j][i] * dx + g[3][k][j][i] * dy + g[4][k][j][i] * dz;
          z[k][j][i] = g[2][k][j][i] * dx + g[4][k][j][i] * dy + g[5][k][j][i] * dz;
        }
      }
    }
    Block& v = reinterpret_cast<Block*>(state.v)[e];
    for (int k = 0; k < p; ++k) {
      for (int j = 0; j < p; ++j) {
        for (int i = 0; i < p; ++i) {
          double sum = 0;
          for (int n = 0; n < p; ++n)
            sum += d[n][i] * x[k][j][n] + d[n][j] * y[k][n][i] + d[n][k] * z[n][j][i];
          v[k][j][i] = sum;
        }
      }
    }
  }
}

}  // namespace bench::plain
