#pragma once

// Molecular dynamics: Lennard-Jones atoms in a periodic cube, sorted into cells at every step.

#include <ferrule/parallel.hpp>

namespace liquid {

namespace fr = ferrule;
using fr::Index;
using fr::Span;

inline constexpr double time_step = 0.004;
inline constexpr double cutoff = 2.5;
inline constexpr double spacing = 1.07;

struct Point {
  double x, y, z;
};

struct Cube {
  double length;
  int cells;  // along an edge; each is at least as wide as the cutoff

  FERRULE_INLINE double wrapped(double x) const {
    return x < 0 ? x + length : x >= length ? x - length : x;
  }
  FERRULE_INLINE int cell(double x) const {
    const int number = static_cast<int>(x * (cells / length));
    return number < cells ? number : cells - 1;
  }
  FERRULE_INLINE int cell(const Point& at) const {
    return (cell(at.z) * cells + cell(at.y)) * cells + cell(at.x);
  }
};

// Calls pair(separation, its square) for each other atom within the cutoff, in a fixed order.
template <class Pair>
FERRULE_INLINE void visit_neighbours(const Cube& cube, Span<const Point> positions,
                                     Span<const int> starts, int atom, const Pair& pair) {
  const Point own = positions[atom];
  const auto beside = [&](double at, int step, double& image) {
    const int cell = cube.cell(at) + step;
    const int wraps = cell < 0 ? -1 : cell == cube.cells ? 1 : 0;
    image = at - wraps * cube.length;
    return cell - wraps * cube.cells;
  };
  Point image{};
  for (int dz = -1; dz <= 1; ++dz) {
    const int plane = beside(own.z, dz, image.z);
    for (int dy = -1; dy <= 1; ++dy) {
      const int row = plane * cube.cells + beside(own.y, dy, image.y);
      for (int dx = -1; dx <= 1; ++dx) {
        const int cell = row * cube.cells + beside(own.x, dx, image.x);
        for (int other = starts[cell], end = starts[cell + 1]; other < end; ++other) {
          const Point at = positions[other];
          const Point d{image.x - at.x, image.y - at.y, image.z - at.z};
          const double square = d.x * d.x + d.y * d.y + d.z * d.z;
          if (square < cutoff * cutoff && other != atom) pair(d, square);
        }
      }
    }
  }
}

struct PlaceOnLattice {
  Index side;

  FERRULE_INLINE void operator()(Index k, Index j, Index i, Span<Point> positions,
                                 Span<Point> velocities) const {
    const Index atom = (k * side + j) * side + i;
    const auto site = [](Index n) { return (static_cast<double>(n) + 0.5) * spacing; };
    fr::RandomStream random(1, atom);
    positions[atom] = {site(i), site(j), site(k)};
    velocities[atom] = {random.normal(), random.normal(), random.normal()};
  }
};

// An atom's ticket is its place in its cell's list, and varies from run to run.
struct Drift {
  Cube cube;

  FERRULE_INLINE void operator()(Index atom, Span<const Point> velocities, Span<Point> positions,
                                 Span<int> counts, Span<int> tickets) const {
    const Point v = velocities[atom];
    Point& at = positions[atom];
    at = {cube.wrapped(at.x + time_step * v.x), cube.wrapped(at.y + time_step * v.y),
          cube.wrapped(at.z + time_step * v.z)};
    tickets[atom] = fr::atomic_add(counts[cube.cell(at)], 1);
  }
};

struct Enlist {
  Cube cube;

  FERRULE_INLINE void operator()(Index atom, Span<const Point> positions, Span<const int> starts,
                                 Span<const int> tickets, Span<int> lists) const {
    lists[starts[cube.cell(positions[atom])] + tickets[atom]] = static_cast<int>(atom);
  }
};

// A cell's atoms keep their old order, whatever their tickets. That makes the forces repeat.
struct SortByCell {
  Cube cube;

  FERRULE_INLINE void operator()(Index atom, Span<const int> starts, Span<const int> lists,
                                 Span<const Point> positions, Span<const Point> velocities,
                                 Span<Point> new_positions, Span<Point> new_velocities) const {
    const int cell = cube.cell(positions[atom]);
    int place = starts[cell];
    for (int k = starts[cell]; k < starts[cell + 1]; ++k) place += lists[k] < atom ? 1 : 0;
    new_positions[place] = positions[atom];
    new_velocities[place] = velocities[atom];
  }
};

struct Kick {
  Cube cube;

  FERRULE_INLINE Point acceleration(Index atom, Span<const Point> positions,
                                    Span<const int> starts) const {
    Point sum{};
    visit_neighbours(
        cube, positions, starts, static_cast<int>(atom), [&](const Point& d, double square) {
          const double inverse = 1 / square;
          const double sixth = inverse * inverse * inverse;
          const double strength = 48 * sixth * (sixth - 0.5) * inverse;
          sum = {sum.x + strength * d.x, sum.y + strength * d.y, sum.z + strength * d.z};
        });
    return sum;
  }

  FERRULE_INLINE void operator()(Index atom, Span<const Point> positions, Span<const int> starts,
                                 Span<Point> velocities) const {
    const Point a = acceleration(atom, positions, starts);
    Point& v = velocities[atom];
    v = {v.x + time_step * a.x, v.y + time_step * a.y, v.z + time_step * a.z};
  }
};

// The velocities are half a step ahead of the positions.
struct Energy {
  Cube cube;

  FERRULE_INLINE static double potential(double square) {
    const double sixth = 1 / (square * square * square);
    return 4 * sixth * (sixth - 1);
  }

  FERRULE_INLINE double operator()(Index atom, Span<const Point> positions, Span<const int> starts,
                                   Span<const Point> velocities) const {
    const Point a = Kick{cube}.acceleration(atom, positions, starts);
    const Point ahead = velocities[atom];
    const Point v{ahead.x - time_step / 2 * a.x, ahead.y - time_step / 2 * a.y,
                  ahead.z - time_step / 2 * a.z};
    double twice = v.x * v.x + v.y * v.y + v.z * v.z;
    visit_neighbours(cube, positions, starts, static_cast<int>(atom),
                     [&](const Point& /*d*/, double square) {
                       twice += potential(square) - potential(cutoff * cutoff);
                     });
    return twice / 2;
  }
};

class Simulation {
 public:
  // `side` atoms along an edge, and at least 8.
  Simulation(fr::Context& ctx, Index side)
      : cube{static_cast<double>(side) * spacing,
             static_cast<int>(static_cast<double>(side) * spacing / cutoff)},
        positions(side * side * side),
        velocities(positions.size()),
        spare_positions_(positions.size()),
        spare_velocities_(positions.size()),
        tickets_(positions.size()),
        lists_(positions.size()),
        starts_(Index{cube.cells} * cube.cells * cube.cells + 1) {
    fr::for_each(ctx, fr::Box(side, side, side), write(positions), write(velocities),
                 PlaceOnLattice{side});
  }

  void step(fr::Context& ctx) {
    const Index atoms = positions.size();
    fr::fill(ctx, starts_, 0);
    fr::for_each(ctx, {atoms, "drift"}, read(velocities), update(positions), update(starts_),
                 write(tickets_), Drift{cube});
    fr::exclusive_scan(ctx, fr::Reduction{0, fr::Plus{}}, starts_, starts_);
    fr::for_each(ctx, {atoms, "enlist"}, read(positions), read(starts_), read(tickets_),
                 write(lists_), Enlist{cube});
    fr::for_each(ctx, {atoms, "sort"}, read(starts_), read(lists_), read(positions),
                 read(velocities), write(spare_positions_), write(spare_velocities_),
                 SortByCell{cube});
    std::swap(positions, spare_positions_);
    std::swap(velocities, spare_velocities_);
    fr::for_each(ctx, {atoms, "kick"}, read(positions), read(starts_), update(velocities),
                 Kick{cube});
  }

  // For each atom, after at least one step.
  double energy(fr::Context& ctx) const {
    return fr::sum(ctx, positions.size(), read(positions), read(starts_), read(velocities),
                   Energy{cube}) /
           static_cast<double>(positions.size());
  }

  Cube cube;
  fr::Array<Point> positions, velocities;

 private:
  fr::Array<Point> spare_positions_, spare_velocities_;
  fr::Array<int> tickets_, lists_, starts_;
};

}  // namespace liquid
