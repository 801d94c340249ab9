// Applies the Laplacian to u = x²y + z³ on a row of sheared bricks, and checks uᵀAu = ∫|∇u|².

#include "on_every_device.hpp"
#include "spectral_elements.hpp"

namespace fr = ferrule;
using fr::Index;
using spectral::p;

constexpr Index bricks = 40;
// A point (r, s, t) of the unit cube lies at (r + shear·s, s, t).
constexpr double shear = 0.5;

struct SetUp {
  spectral::Basis basis;

  FERRULE_INLINE void operator()(Index e, Index k, Index j, Index i,
                                 fr::View<double[spectral::factors][p][p][p], 1> g,
                                 fr::View<double[p][p][p], 1> u) const {
    const double y = (basis.nodes[j] + 1) / 2;
    const double z = (basis.nodes[k] + 1) / 2;
    const double x = (static_cast<double>(e) + (basis.nodes[i] + 1) / 2) / bricks + shear * y;
    u(e, k, j, i) = x * x * y + z * z * z;
    const double weight = basis.weights[k] * basis.weights[j] * basis.weights[i] / (2 * bricks);
    const double metric[] = {(1 + shear * shear) * bricks * bricks, -shear * bricks, 0, 1, 0, 1};
    for (int f = 0; f < spectral::factors; ++f) g(e, f, k, j, i) = weight * metric[f];
  }
};

int main() {
  // ∫ 4x²y² + x⁴ + 9z⁴ over the sheared cube.
  constexpr double exact =
      4 * (1.0 / 9 + shear / 4 + shear * shear / 5) + 9.0 / 5 +
      (0.2 + shear / 2 + shear * shear * (2.0 / 3 + shear / 2 + shear * shear / 5));
  bool is_exact = true;
  const bool repeats = has_same_bits_everywhere([&](fr::Context& ctx) {
    fr::Array<double> u(bricks * spectral::points);
    fr::Array<double> v(u.size());
    fr::Array<double> geometry(spectral::factors * u.size());
    fr::for_each(ctx, fr::Box(bricks, p, p, p),
                 fr::view<spectral::factors, p, p, p>(write(geometry), bricks),
                 fr::view<p, p, p>(write(u), bricks), SetUp{spectral::gauss_lobatto()});
    spectral::apply_laplacian(ctx, geometry, u, v);
    const double energy = fr::sum(
        ctx, u.size(), read(u), read(v),
        FERRULE_LAMBDA(Index n, fr::Span<const double> a, fr::Span<const double> b) {
          return a[n] * b[n];
        });
    std::printf("on %s the energy is %.17g; exactly, %.17g\n", ctx.device().name().c_str(), energy,
                exact);
    is_exact &= std::abs(energy - exact) < 1e-11;
    return v.to_host();
  });
  return repeats && is_exact ? 0 : 1;
}
