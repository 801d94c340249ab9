#pragma once

// The work on one particle and on one atom, which the plain loops and the CUDA kernels share.

#include "peers.hpp"

namespace bench {

template <class Add>
FERRULE_INLINE void push_particle(const PlasmaState& s, int p, const Add& add) {
  const int side = s.slab.side;
  const double x = s.x[p];
  const double y = s.y[p];
  const int i = static_cast<int>(x);
  const int j = static_cast<int>(y);
  const int right = i + 1 < side ? i + 1 : 0;
  const int up = j + 1 < side ? j + 1 : 0;
  const int nodes[] = {2 * (j * side + i), 2 * (j * side + right), 2 * (up * side + i),
                       2 * (up * side + right)};
  const double a = x - i;
  const double b = y - j;
  const double weights[] = {(1 - a) * (1 - b), a * (1 - b), (1 - a) * b, a * b};
  const double* __restrict__ field = s.field;
  double vx = s.vx[p];
  double vy = s.vy[p];
  double ex = 0;
  double ey = 0;
  for (int n = 0; n < 4; ++n) {
    ex += weights[n] * field[nodes[n]];
    ey += weights[n] * field[nodes[n] + 1];
  }
  s.vx[p] = vx -= plasma::time_step * ex;
  s.vy[p] = vy -= plasma::time_step * ey;
  const auto wrapped = [side](double at) {
    if (at < 0) at += side;
    return at < side ? at : at - side;
  };
  s.x[p] = wrapped(x + plasma::time_step * vx);
  s.y[p] = wrapped(y + plasma::time_step * vy);
  for (int n = 0; n < 4; ++n) {
    add(s.current + nodes[n], weights[n] * vx);
    add(s.current + nodes[n] + 1, weights[n] * vy);
  }
}

FERRULE_INLINE void update_field(const PlasmaState& s, int k) {
  s.field[k] += plasma::time_step / s.slab.particles_per_cell * s.current[k];
  s.current[k] = 0;
}

// Returns the atom's cell.
FERRULE_INLINE int drift_atom(const LiquidState& s, int atom) {
  const liquid::Point v = s.velocities[atom];
  liquid::Point at = s.positions[atom];
  s.positions[atom] = at = {s.cube.wrapped(at.x + liquid::time_step * v.x),
                            s.cube.wrapped(at.y + liquid::time_step * v.y),
                            s.cube.wrapped(at.z + liquid::time_step * v.z)};
  return s.cells[atom] = s.cube.cell(at);
}

FERRULE_INLINE void sort_atom(const LiquidState& s, int atom) {
  const int place = s.starts[s.cells[atom]] + s.tickets[atom];
  s.spare_positions[place] = s.positions[atom];
  s.spare_velocities[place] = s.velocities[atom];
}

FERRULE_INLINE void kick_atom(const LiquidState& s, int atom) {
  const liquid::Point* __restrict__ positions = s.positions;
  const int* __restrict__ starts = s.starts;
  const liquid::Point own = positions[atom];
  const int n = s.cube.cells;
  const int home[] = {s.cube.cell(own.x), s.cube.cell(own.y), s.cube.cell(own.z)};
  const auto wraps = [n](int cell) { return cell < 0 ? -1 : cell == n ? 1 : 0; };
  double ax = 0;
  double ay = 0;
  double az = 0;
  for (int k = home[2] - 1; k <= home[2] + 1; ++k) {
    const double z = own.z - wraps(k) * s.cube.length;
    for (int j = home[1] - 1; j <= home[1] + 1; ++j) {
      const double y = own.y - wraps(j) * s.cube.length;
      for (int i = home[0] - 1; i <= home[0] + 1; ++i) {
        const double x = own.x - wraps(i) * s.cube.length;
        const int cell = ((k - wraps(k) * n) * n + j - wraps(j) * n) * n + i - wraps(i) * n;
        for (int other = starts[cell], end = starts[cell + 1]; other < end; ++other) {
          const double dx = x - positions[other].x;
          const double dy = y - positions[other].y;
          const double dz = z - positions[other].z;
          const double square = dx * dx + dy * dy + dz * dz;
          if (square >= liquid::cutoff * liquid::cutoff || other == atom) continue;
          const double inverse = 1 / square;
          const double sixth = inverse * inverse * inverse;
          const double strength = 48 * sixth * (sixth - 0.5) * inverse;
          ax += strength * dx;
          ay += strength * dy;
          az += strength * dz;
        }
      }
    }
  }
  liquid::Point& v = s.velocities[atom];
  v = {v.x + liquid::time_step * ax, v.y + liquid::time_step * ay, v.z + liquid::time_step * az};
}

}  // namespace bench
