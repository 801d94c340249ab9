#pragma once

// Small systems of the kinds that engineers bring, on a square of `side` cells each way.

#include <ferrule/precond/hints.hpp>

#include "problems.hpp"

namespace support {

// A matrix with its hints, as plain lists from which each rank can take its part.
template <class T>
struct FieldProblem {
  Triplets<T> a;
  std::vector<std::vector<double>> coordinates{};
  std::vector<int> fields{};
  Triplets<T> gradient{};

  fr::SystemHints<T> hints(fr::Context& ctx) const {
    fr::SystemHints<T> all;
    for (const std::vector<double>& axis : coordinates) all.coordinates.emplace_back(axis);
    if (!fields.empty()) all.fields = fields;
    if (gradient.rows > 0) all.gradient = gradient.matrix(ctx);
    return all;
  }
};

using Terms = std::vector<std::pair<Index, double>>;

// Adds weight·v·vᵀ, where v has those terms. An index of -1 is a fixed unknown.
template <class T>
void add_square(Triplets<T>& a, const Terms& terms, double weight) {
  for (const auto& [i, left] : terms) {
    for (const auto& [j, right] : terms) {
      if (i >= 0 && j >= 0) a.add(i, j, number<T>(weight * left * right));
    }
  }
}

// The index of a point in a block of nx by ny unknowns from `first`, or -1 outside it.
struct Lattice {
  Index nx;
  Index ny;
  Index first = 0;

  Index end() const { return first + nx * ny; }
  Index operator()(Index i, Index j) const {
    return i < 0 || j < 0 || i >= nx || j >= ny ? -1 : first + j * nx + i;
  }
  template <class Visit>
  void for_each(Index margin, const Visit& visit) const {
    for (Index j = 0; j < ny + margin; ++j) {
      for (Index i = 0; i < nx + margin; ++i) visit(i, j);
    }
  }
};

// Diffusion that is `along_y` times as strong along y, and an upwinded flow around the centre.
template <class T>
void add_transport(Triplets<T>& a, const Lattice& at, double along_y, double speed) {
  at.for_each(1, [&](Index i, Index j) {
    add_square(a, {{at(i, j), 1}, {at(i - 1, j), -1}}, 1);
    add_square(a, {{at(i, j), 1}, {at(i, j - 1), -1}}, along_y);
    if (speed == 0 || at(i, j) < 0) return;
    const double x = 2.0 * static_cast<double>(i) / static_cast<double>(at.nx) - 1;
    const double y = 2.0 * static_cast<double>(j) / static_cast<double>(at.ny) - 1;
    const double u = speed * y * (1 - x * x);
    const double v = -speed * x * (1 - y * y);
    for (const auto& [upwind, flux] : Terms{{at(i + (u > 0 ? -1 : 1), j), std::abs(u)},
                                            {at(i, j + (v > 0 ? -1 : 1)), std::abs(v)}}) {
      a.add(at(i, j), at(i, j), number<T>(flux));
      if (upwind >= 0) a.add(at(i, j), upwind, number<T>(-flux));
    }
  });
}

template <class T>
FieldProblem<T> transport(Index side, double along_y, double speed) {
  Triplets<T> a{side * side, side * side};
  add_transport(a, {side, side}, along_y, speed);
  return {std::move(a)};
}

// A braced truss, clamped on its left, with two displacements at each node.
template <class T>
FieldProblem<T> truss(Index length, Index height) {
  const Lattice node{length, height};
  FieldProblem<T> problem{{2 * node.end(), 2 * node.end()}, {{}, {}}};
  const auto unknown = [&](Index i, Index j, Index axis) {
    return node(i, j) < 0 ? -1 : 2 * node(i, j) + axis;
  };
  node.for_each(0, [&](Index i, Index j) {
    problem.coordinates[0].push_back(static_cast<double>(i));
    problem.coordinates[1].push_back(static_cast<double>(j));
    for (const auto& [di, dj] : {std::pair{1, 0}, {0, 1}, {1, 1}, {1, -1}}) {
      if (j - dj < 0 || j - dj >= height) continue;
      add_square(problem.a,
                 {{unknown(i, j, 0), di},
                  {unknown(i, j, 1), dj},
                  {unknown(i - di, j - dj, 0), -di},
                  {unknown(i - di, j - dj, 1), -dj}},
                 1.0 / (di * di + dj * dj));
    }
  });
  return problem;
}

struct Flow {
  double viscosity = 1;
  double drag = 0;
  double speed = 0;
  double compressibility = 0;
};

// On a staggered grid, whose right side is open.
template <class T>
FieldProblem<T> flow(Index side, const Flow& kind) {
  const Lattice u{side, side};
  const Lattice v{side, side - 1, u.end()};
  const Lattice p{side, side, v.end()};
  FieldProblem<T> problem{{p.end(), p.end()}};
  Triplets<T>& a = problem.a;
  for (const Lattice& component : {u, v}) add_transport(a, component, 1, kind.speed);
  for (T& value : a.value) value *= number<T>(kind.viscosity);
  for (Index k = 0; k < p.first; ++k) a.add(k, k, number<T>(kind.drag));
  p.for_each(0, [&](Index i, Index j) {
    for (const auto& [face, sign] :
         Terms{{u(i, j), 1}, {u(i - 1, j), -1}, {v(i, j), 1}, {v(i, j - 1), -1}}) {
      if (face < 0) continue;
      a.add(p(i, j), face, number<T>(sign));
      a.add(face, p(i, j), number<T>(sign));
    }
    if (kind.compressibility > 0) a.add(p(i, j), p(i, j), number<T>(-kind.compressibility));
  });
  for (Index k = 0; k < p.end(); ++k)
    problem.fields.push_back(k < u.end() ? 0 : k < v.end() ? 1 : 2);
  return problem;
}

// curl curl + `conductivity` on the edges inside a conducting box.
template <class T>
FieldProblem<T> eddy_currents(Index side, double conductivity) {
  const Lattice node{side - 1, side - 1};
  const Lattice along_x{side, side - 1};
  const Lattice along_y{side - 1, side, along_x.end()};
  const Index edges = along_y.end();
  FieldProblem<T> problem{{edges, edges}, {{}, {}}, {}, {edges, node.end()}};
  for (Index k = 0; k < edges; ++k) problem.a.add(k, k, number<T>(conductivity));
  Lattice{side, side}.for_each(0, [&](Index i, Index j) {
    add_square(
        problem.a,
        {{along_x(i, j - 1), 1}, {along_x(i, j), -1}, {along_y(i, j), 1}, {along_y(i - 1, j), -1}},
        1);
  });
  node.for_each(0, [&](Index i, Index j) {
    problem.coordinates[0].push_back(static_cast<double>(i));
    problem.coordinates[1].push_back(static_cast<double>(j));
    for (const auto& [edge, sign] : Terms{{along_x(i, j), 1},
                                          {along_x(i + 1, j), -1},
                                          {along_y(i, j), 1},
                                          {along_y(i, j + 1), -1}})
      problem.gradient.add(edge, node(i, j), number<T>(sign));
  });
  return problem;
}

// Each row is divided by its own factor.
template <class T>
Triplets<T> over_uneven_volumes(Triplets<T> a) {
  for (std::size_t k = 0; k < a.row.size(); ++k)
    a.value[k] /= number<T>(1 + static_cast<double>(a.row[k] * a.row[k] % 11));
  return a;
}

// The last unknown is coupled to all others, through its row, its column or both.
template <class T>
Triplets<T> with_dense_line(Triplets<T> a, bool has_row, bool has_column) {
  const Index last = a.rows++;
  ++a.cols;
  const double weight = 1.0 / static_cast<double>(last);
  a.add(last, last, number<T>(2));
  for (Index k = 0; k < last; ++k) {
    if (has_row) a.add(last, k, number<T>(-weight));
    if (has_column) a.add(k, last, number<T>(-weight));
    a.add(k, k, number<T>(weight));
  }
  return a;
}

}  // namespace support
