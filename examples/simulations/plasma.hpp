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
  FERRULE_INLINE double wrapped(double x) const {
    const double above = x < 0 ? x + side : x;
    return above < side ? above : above - side;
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

// The row above the slab belongs to the next rank, and comes as a halo.
struct Push {
  Slab slab;

  FERRULE_INLINE void operator()(Index p, const Particles& particles, Span<const double> field,
                                 Span<const double> field_above, const fr::Adder& current,
                                 const fr::Adder& current_above) const {
    const double x = particles.x[p];
    const double y = particles.y[p];
    const int i = static_cast<int>(x);
    const int j = static_cast<int>(y);
    const Index left = 2 * Index{i};
    const Index right = i + 1 < slab.side ? left + 2 : 0;
    const Index row = Index{j - slab.first_row} * slab.width();
    const bool is_top = j + 1 == slab.first_row + slab.rows;
    const Span<const double> lower = field.subspan(row, slab.width());
    const Span<const double> upper =
        is_top ? field_above : field.subspan(row + slab.width(), slab.width());
    const double a = x - i;
    const double b = y - j;
    const double weights[] = {(1 - a) * (1 - b), a * (1 - b), (1 - a) * b, a * b};

    const auto force = [&](int axis) {
      return weights[0] * lower[left + axis] + weights[1] * lower[right + axis] +
             weights[2] * upper[left + axis] + weights[3] * upper[right + axis];
    };
    const double vx = particles.vx[p] - time_step * force(0);
    const double vy = particles.vy[p] - time_step * force(1);
    particles.vx[p] = vx;
    particles.vy[p] = vy;
    particles.x[p] = slab.wrapped(x + time_step * vx);
    particles.y[p] = slab.wrapped(y + time_step * vy);

    const auto deposit = [&](const fr::Adder& cells, Index start, double on_left, double on_right) {
      cells.add(start + left, on_left * vx);
      cells.add(start + left + 1, on_left * vy);
      cells.add(start + right, on_right * vx);
      cells.add(start + right + 1, on_right * vy);
    };
    deposit(current, row, weights[0], weights[1]);
    if (is_top) {
      deposit(current_above, 0, weights[2], weights[3]);
    } else {
      deposit(current, row + slab.width(), weights[2], weights[3]);
    }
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
      : layout(fr::Layout::even(ranks, 2 * Index{side} * side, 2 * Index{side})),
        slab{side, static_cast<int>(layout.first() / side / 2),
             static_cast<int>(layout.local_size() / side / 2), particles_per_cell},
        field(layout.local_size()),
        halo_(layout, row_above()),
        current_(layout.local_size(), 1000.0 * particles_per_cell),
        current_above_(slab.width(), current_.range()) {
    std::vector<int> owners(side);
    for (Index row = 0; row < side; ++row) owners[row] = layout.owner(row * slab.width());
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
    fr::for_each(ctx, {x.size(), "push"},
                 fr::bundle<Particles>(update(x), update(y), update(vx), update(vy)), read(field),
                 read(halo_), update(current_), update(current_above_), Push{slab});
    fr::add_back(ctx, halo_, current_above_, current_);
    fr::for_each(ctx, {layout, "field"}, read(current_), update(field),
                 Ampere{time_step / slab.particles_per_cell});
    if (layout.communicator().size() == 1) return;
    fr::Array<int> owner(x.size());
    fr::for_each(ctx, x.size(), read(y), read(owner_of_row_), write(owner), FindOwner{});
    fr::migrate(ctx, layout.communicator(), owner, x, y, vx, vy);
  }

  fr::Layout layout;
  Slab slab;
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
