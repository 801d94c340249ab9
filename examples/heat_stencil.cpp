// Explicit 2-D heat conduction on a padded array, checked against the decay of its lowest mode.

#include <cmath>
#include <cstdio>
#include <ferrule/parallel.hpp>
#include <numbers>

namespace fr = ferrule;
using fr::Index;
using Field = fr::View<double, 2>;
using ConstField = fr::View<const double, 2>;

constexpr Index side = 258;  // with a boundary cell at each end
constexpr int steps = 200;
constexpr double rate = 0.2;

struct Diffuse {
  FERRULE_INLINE void operator()(Index j, Index i, ConstField u, Field next) const {
    next(j, i) =
        u(j, i) + rate * (u(j - 1, i) + u(j, i - 1) + u(j, i + 1) + u(j + 1, i) - 4 * u(j, i));
  }
};

int main() try {
  fr::Context ctx;
  const double wave = std::numbers::pi / (side - 1);
  const fr::Box interior({1, side - 1}, {1, side - 1});
  fr::Array<double> u(side * side);
  fr::Array<double> v(side * side);
  fr::for_each(
      ctx, interior, fr::view(fr::update(u), side, side),
      FERRULE_LAMBDA(Index j, Index i, Field field) {
        field(j, i) = sin(wave * j) * sin(wave * i);
      });
  const auto peak = [&] {
    return fr::max(
        ctx, interior, fr::view(fr::read(u), side, side),
        FERRULE_LAMBDA(Index j, Index i, ConstField field) { return field(j, i); });
  };
  const double first_peak = peak();

  fr::Graph two_steps([&](fr::Context& target) {
    fr::for_each(target, interior, fr::view(fr::read(u), side, side),
                 fr::view(fr::update(v), side, side), Diffuse{});
    fr::for_each(target, interior, fr::view(fr::read(v), side, side),
                 fr::view(fr::update(u), side, side), Diffuse{});
  });
  for (int step = 0; step < steps; step += 2) two_steps.replay(ctx);

  const double decay = peak() / first_peak;
  const double expected = std::pow(1 - 4 * rate * (1 - std::cos(wave)), steps);
  std::printf("on %s the peak fell to %.12f; the mode decays to %.12f\n",
              ctx.device().name().c_str(), decay, expected);
  return std::abs(decay - expected) < 1e-12 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
