// Monte Carlo transport through a rod, in which a particle scatters forwards or backwards. The
// tallies agree with the analytic solution, and have the same bits on every device.

#include <array>
#include <cmath>
#include <cstdio>
#include <ferrule/parallel.hpp>

#include "cross_sections.hpp"

namespace fr = ferrule;
using fr::Index;

constexpr Index particles = 400'000;
constexpr double rod_length = 2;
enum Score : std::uint8_t { transmitted, reflected, path_length, score_count };
using Scores = std::array<double, score_count>;

// Particles start at the left end, with energies spread evenly up to `top_energy`.
struct FollowParticle {
  double top_energy;

  FERRULE_HOST_DEVICE void operator()(Index particle, const transport::Material& material,
                                      fr::Span<fr::Tally> tallies) const {
    fr::RandomStream random(2026, particle);
    const double energy = top_energy * (static_cast<double>(particle) + 0.5) / particles;
    const transport::Rates rates = rates_at(material, energy);
    const double total = rates.absorption + rates.scattering;
    double position = 0;
    double path = 0;
    for (bool forwards = true;; forwards = random.uniform() < 0.5) {
      // The vendors' logarithms differ in the last bit, and one bit can change a history.
      const double flight = -fr::math::log(random.uniform()) / total;
      const double to_the_end = forwards ? rod_length - position : position;
      path += flight < to_the_end ? flight : to_the_end;
      if (flight >= to_the_end) {
        tallies[forwards ? transmitted : reflected].add(1.0 / particles);
        break;
      }
      position += forwards ? flight : -flight;
      if (random.uniform() * total < rates.absorption) break;
    }
    tallies[path_length].add(path / particles);
  }
};

Scores simulate(fr::Context& ctx, double top_energy) {
  fr::Arena arena(ctx, 1 << 16);
  const transport::Material* material =
      transport::make_material(arena, {{0.5, 0.2, 0.4, 1.0}, {2.0, 0.05, 0.1, 0.25}});
  arena.upload(ctx);
  fr::Array<fr::Tally> tallies(score_count);
  fr::for_each(ctx, {particles, "follow"}, fr::read(arena, material), fr::update(tallies),
               FollowParticle{top_energy});
  const std::vector<fr::Tally> totals = tallies.to_host();
  return {totals[transmitted].value(), totals[reflected].value(), totals[path_length].value()};
}

// The two-stream solution, averaged over the energies.
Scores analytic() {
  constexpr int points = 1000;
  Scores mean{};
  for (int k = 0; k < points; ++k) {
    const double absorption = 0.2 + 0.4 * (k + 0.5) / points;
    const double backwards = 0.5;
    const double decay = std::sqrt(absorption * (absorption + 2 * backwards));
    const double through = decay / (decay * std::cosh(decay * rod_length) +
                                    (absorption + backwards) * std::sinh(decay * rod_length));
    const double back = through * backwards * std::sinh(decay * rod_length) / decay;
    mean[transmitted] += through / points;
    mean[reflected] += back / points;
    mean[path_length] += (1 - through - back) / absorption / points;
  }
  return mean;
}

// Half of these particles lie beyond the tables, and the library names the first.
bool reports_bad_energy(fr::Context& ctx) {
  try {
    simulate(ctx, 2);
  } catch (const fr::KernelError& error) {
    return error.index() == particles / 2 &&
           std::string_view(error.file()).ends_with("cross_sections.cpp");
  }
  return false;
}

int main() try {
  const Scores expected = analytic();
  std::printf("%-9s transmitted %.17f  reflected %.17f  path %.17f\n", "analytic", expected[0],
              expected[1], expected[2]);
  std::vector<Scores> results;
  bool is_right = true;
  for (const fr::Device& device : fr::Device::all()) {
    fr::Context ctx(device);
    is_right &= reports_bad_energy(ctx);
    const Scores scores = results.emplace_back(simulate(ctx, 1));
    std::printf("%-9s transmitted %.17f  reflected %.17f  path %.17f\n", device.name().c_str(),
                scores[0], scores[1], scores[2]);
    is_right &= scores == results.front();
    // No score's standard deviation is above one, so this is at least three standard errors.
    for (int k = 0; k < score_count; ++k)
      is_right &= std::abs(scores[k] - expected[k]) < 3 / std::sqrt(particles);
  }
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
