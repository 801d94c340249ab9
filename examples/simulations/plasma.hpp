#pragma once

// Particle-in-cell: electrons in a periodic square, whose current drives the electric field.
// Lengths are in cells, and times in units of 1 / the plasma frequency. Each rank has a slab of
// rows.

#include <ferrule/parallel.hpp>
#include <vector>

namespace plasma {

namespace fr = ferrule;
using fr::Index;
using fr::Span;

inline constexpr double time_step = 0.1;
inline constexpr double drift_speed = 0.5;
inline constexpr double thermal_speed = 0.05;

// A row of the field or the current has an x and a y component for each node.
struct Slab {
  int side;
  int first_row;
  int rows;
  int particles_per_cell;

  FERRULE_INLINE int width() const { return 2 * side; }
  FERRULE_INLINE Index size() const { return Index{rows} * width(); }
  FERRULE_INLINE double wrapped(double x) const {
    const double above = x + side * static_cast<int>(x < 0);
    return above - side * static_cast<int>(above >= side);
  }
};

struct Particles {
  Span<double> x, y, vx, vy;
};

// Each particle has a random stream of its own, so the ranks do not matter.
struct Scatter {
  Slab slab;

  FERRULE_INLINE void operator()(Index p, const Particles& particles) const {
    const Index number = p + Index{slab.first_row} * slab.side * slab.particles_per_cell;
    const Index cell = number / slab.particles_per_cell;
    const Index row = cell / slab.side;
    fr::RandomStream random(1, number);
    particles.x[p] = static_cast<double>(cell % slab.side) + 0.999 * random.uniform();
    particles.y[p] = static_cast<double>(row) + 0.999 * random.uniform();
    particles.vx[p] = thermal_speed * random.normal();
    particles.vy[p] = thermal_speed * random.normal() + drift_speed;
  }
};

// A team moves a batch of particles, and then deposits their current. A CPU vectorises the first
// loop, which it could not if that held the additions too.
struct Push {
  static constexpr Index batch = 128;
  Slab slab;

  // For each particle: two components at four corners, and its cell's left and right in its row.
  using Currents = fr::View<double[4][2][batch]>;
  using Places = fr::View<int[2][batch]>;

  static fr::Teams teams(Index particles) {
    return {(particles + batch - 1) / batch,
            fr::scratch<double>(8 * batch) + fr::scratch<int>(2 * batch), "push"};
  }

  FERRULE_INLINE void operator()(fr::Team team, const Particles& particles,
                                 Span<const double> field, const fr::Adder& current,
                                 const fr::Adder& current_above) const {
    const Currents currents(team.scratch<double>(8 * batch));
    const Places places(team.scratch<int>(2 * batch));
    const Index first = team.index() * batch;
    const Index count = first + batch < particles.x.size() ? batch : particles.x.size() - first;
    const int width = slab.width();

    team.for_each(count, [&](Index k) {
      const Index p = first + k;
      const double x = particles.x[p];
      const double y = particles.y[p];
      const int i = static_cast<int>(x);
      const int j = static_cast<int>(y);
      const int left = (j - slab.first_row) * width + 2 * i;
      const int right = left + 2 - (i + 1 < slab.side ? 0 : width);
      const double a = x - i;
      const double b = y - j;
      const double weights[] = {(1 - a) * (1 - b), a * (1 - b), (1 - a) * b, a * b};
      const auto accelerate = [&](int axis, double old) {
        const double v =
            old - time_step * (weights[0] * field[left + axis] + weights[1] * field[right + axis] +
                               weights[2] * field[left + width + axis] +
                               weights[3] * field[right + width + axis]);
        currents(0, axis, k) = weights[0] * v;
        currents(1, axis, k) = weights[1] * v;
        currents(2, axis, k) = weights[2] * v;
        currents(3, axis, k) = weights[3] * v;
        return v;
      };
      const double vx = accelerate(0, particles.vx[p]);
      const double vy = accelerate(1, particles.vy[p]);
      particles.vx[p] = vx;
      particles.vy[p] = vy;
      particles.x[p] = slab.wrapped(x + time_step * vx);
      particles.y[p] = slab.wrapped(y + time_step * vy);
      places(0, k) = left;
      places(1, k) = right;
    });

    const Index top_row = Index{slab.rows - 1} * width;
    team.for_each(count, [&](Index k) {
      const Index left = places(0, k);
      const Index right = places(1, k);
      const auto deposit = [&](const fr::Adder& cells, Index shift, int corner) {
        cells.add(left + shift, currents(corner, 0, k));
        cells.add(left + shift + 1, currents(corner, 1, k));
        cells.add(right + shift, currents(corner + 1, 0, k));
        cells.add(right + shift + 1, currents(corner + 1, 1, k));
      };
      deposit(current, 0, 0);
      if (left < top_row) {
        deposit(current, width, 2);
      } else {
        deposit(current_above, -top_row, 2);
      }
    });
  }
};

struct Copy {
  FERRULE_INLINE void operator()(Index k, Span<const double> from, Span<double> to) const {
    to[k] = from[k];
  }
};

struct Ampere {
  double rate;
  FERRULE_INLINE void operator()(Index k, const fr::Sums& current, Span<double> field) const {
    field[k] += rate * current[k];
  }
};

struct FindOwner {
  FERRULE_INLINE void operator()(Index p, Span<const double> y, Span<const int> owner_of_row,
                                 Span<int> owner) const {
    owner[p] = owner_of_row[static_cast<Index>(y[p])];
  }
};

class Simulation {
 public:
  // There are no more ranks than rows.
  Simulation(fr::Context& ctx, const fr::Communicator& ranks, int side, int particles_per_cell)
      : rows(fr::Layout::even(ranks, side)),
        slab{side, static_cast<int>(rows.first()), static_cast<int>(rows.local_size()),
             particles_per_cell},
        layout(fr::Layout::from_local_size(ranks, slab.size() + slab.width())),
        field(layout.local_size()),
        halo_(layout, row_above()),
        current_(layout.local_size(), 1000.0 * particles_per_cell),
        current_above_(slab.width(), current_.range()) {
    std::vector<int> owners(side);
    for (Index row = 0; row < side; ++row) owners[row] = rows.owner(row);
    owner_of_row_ = fr::Array<int>(std::move(owners));
    for (fr::Array<double>* array : {&x, &y, &vx, &vy})
      array->resize(ctx, Index{slab.rows} * side * particles_per_cell);
    fr::for_each(ctx, x.size(), fr::bundle<Particles>(write(x), write(y), write(vx), write(vy)),
                 Scatter{slab});
  }

  void step(fr::Context& ctx) {
    halo_.start(ctx, field);
    current_.clear(ctx);
    current_above_.clear(ctx);
    halo_.finish(ctx);
    fr::for_each(ctx, slab.width(), read(halo_), write(field, {slab.size(), field.size()}), Copy{});
    fr::for_each_team(ctx, Push::teams(x.size()),
                      fr::bundle<Particles>(update(x), update(y), update(vx), update(vy)),
                      read(field), update(current_), update(current_above_), Push{slab});
    fr::add_back(ctx, halo_, current_above_, current_);
    fr::for_each(ctx, {slab.size(), "field"}, read(current_), update(field),
                 Ampere{time_step / slab.particles_per_cell});
    if (layout.communicator().size() == 1) return;
    fr::Array<int> owner(x.size());
    fr::for_each(ctx, x.size(), read(y), read(owner_of_row_), write(owner), FindOwner{});
    fr::migrate(ctx, layout.communicator(), owner, x, y, vx, vy);
  }

  std::vector<double> own_field() const { return field.to_host(slab.size()); }

  fr::Layout rows;
  Slab slab;
  // Of the field, in which each slab is followed by a copy of the row above it.
  fr::Layout layout;
  fr::Array<double> x, y, vx, vy;
  fr::Array<double> field;

 private:
  std::vector<Index> row_above() const {
    std::vector<Index> indices(slab.width());
    for (Index k = 0; k < slab.width(); ++k)
      indices[k] = (layout.first() + layout.local_size() + k) % layout.global_size();
    return indices;
  }

  fr::Halo<double> halo_;
  fr::Accumulator current_;
  fr::Accumulator current_above_;
  fr::Array<int> owner_of_row_;
};

}  // namespace plasma
