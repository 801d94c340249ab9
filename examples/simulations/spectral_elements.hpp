#pragma once

// The Laplacian on hexahedra of order 4, with no matrix: v = Dᵀ G D u on each element. D takes the
// gradient at the 5³ Gauss-Lobatto points, and G holds the geometry and the weights.

#include <cmath>
#include <ferrule/parallel.hpp>

namespace spectral {

namespace fr = ferrule;
using fr::Index;
using In = fr::Span<const double>;
using Out = fr::Span<double>;

inline constexpr int p = 5;
inline constexpr int plane = p * p;
inline constexpr int points = p * p * p;
// The entries of the symmetric G, in the order xx, xy, xz, yy, yz, zz.
inline constexpr int factors = 6;

struct Basis {
  double nodes[p];
  double weights[p];
  double derivative[p][p];
};

inline Basis gauss_lobatto() {
  const double inner = std::sqrt(3.0 / 7);
  Basis basis{{-1, -inner, 0, inner, 1}, {0.1, 49.0 / 90, 32.0 / 45, 49.0 / 90, 0.1}, {}};
  const auto legendre = [](double x) { return (35 * x * x - 30) * x * x + 3; };
  for (int i = 0; i < p; ++i) {
    for (int j = 0; j < p; ++j) {
      if (j == i) continue;
      const double x = basis.nodes[i];
      const double y = basis.nodes[j];
      basis.derivative[i][j] = legendre(x) / legendre(y) / (x - y);
      basis.derivative[i][i] -= basis.derivative[i][j];
    }
  }
  return basis;
}

// A team is an element, and each item of its loops is a line of five points.
struct Laplacian {
  Basis basis;

  struct Line {
    double at[p];
  };

  FERRULE_INLINE static Line load(In block, Index first, Index stride) {
    return {{block[first], block[first + stride], block[first + 2 * stride],
             block[first + 3 * stride], block[first + 4 * stride]}};
  }

  FERRULE_INLINE static void store(const Line& line, Out block, Index first, Index stride) {
    for (int k = 0; k < p; ++k) block[first + k * stride] = line.at[k];
  }

  template <bool Transposed>
  FERRULE_INLINE Line differentiate(const Line& line) const {
    const auto row = [&](int i) {
      const auto term = [&](int j) {
        return (Transposed ? basis.derivative[j][i] : basis.derivative[i][j]) * line.at[j];
      };
      return term(0) + term(1) + term(2) + term(3) + term(4);
    };
    return {{row(0), row(1), row(2), row(3), row(4)}};
  }

  // Each of the three along its own axis.
  template <bool Transposed>
  FERRULE_INLINE void differentiate_all(fr::Team team, In from_x, In from_y, In from_z, Out x,
                                        Out y, Out z) const {
    team.for_each(plane, [&](Index n) {
      store(differentiate<Transposed>(load(from_x, n * p, 1)), x, n * p, 1);
      store(differentiate<Transposed>(load(from_z, n, plane)), z, n, plane);
    });
    team.for_each(p, p, [&](Index k, Index i) {
      store(differentiate<Transposed>(load(from_y, k * plane + i, p)), y, k * plane + i, p);
    });
  }

  FERRULE_INLINE void operator()(fr::Team team, fr::View<const double[factors][points], 1> g,
                                 fr::View<const double[points], 1> u,
                                 fr::View<double[points], 1> v) const {
    const Index e = team.index();
    const In own = u[e].span();
    const Out x = team.scratch<double>(points);
    const Out y = team.scratch<double>(points);
    const Out z = team.scratch<double>(points);

    differentiate_all<false>(team, own, own, own, x, y, z);
    team.for_each(points, [&](Index n) {
      const double dx = x[n];
      const double dy = y[n];
      const double dz = z[n];
      const double xy = g(e, 1, n);
      const double xz = g(e, 2, n);
      const double yz = g(e, 4, n);
      x[n] = g(e, 0, n) * dx + xy * dy + xz * dz;
      y[n] = xy * dx + g(e, 3, n) * dy + yz * dz;
      z[n] = xz * dx + yz * dy + g(e, 5, n) * dz;
    });
    differentiate_all<true>(team, x, y, z, x, y, z);
    team.for_each(points, [&](Index n) { v(e, n) = x[n] + y[n] + z[n]; });
  }
};

// Each array holds its values element by element.
inline void apply_laplacian(fr::Context& ctx, const fr::Array<double>& geometry,
                            const fr::Array<double>& u, fr::Array<double>& v) {
  const Index elements = u.size() / points;
  fr::for_each_team(
      ctx, fr::Teams(elements, fr::scratch<double>(Index{3} * points), "laplacian").width(plane),
      fr::view<factors, points>(read(geometry), elements), fr::view<points>(read(u), elements),
      fr::view<points>(write(v), elements), Laplacian{gauss_lobatto()});
}

}  // namespace spectral
