#pragma once

#include <ferrule/portable/math.hpp>
#include <ferrule/portable/number.hpp>
#include <utility>

namespace ferrule::detail {

// Predicts an attempt's length from its best residuals. The library's logarithm has the same bits
// everywhere, and so has the prediction.
class RateOfConvergence {
 public:
  struct Sample {
    Index iteration = 0;
    double residual = 0;
  };

  RateOfConvergence() = default;
  explicit RateOfConvergence(Sample first) : first_(first), latest_(first) {}

  // The iterations that are left. It takes the rate since the last call, but no less than an eighth
  // of the mean one, since a residual often falls in steps.
  double remaining(Sample now, double target) {
    const double rate = larger(between(std::exchange(latest_, now), now), between(first_, now) / 8);
    return rate > 0 ? math::log(now.residual / target) / rate : Limits<double>::infinity;
  }

 private:
  static double between(Sample earlier, Sample later) {
    return math::log(earlier.residual / later.residual) /
           static_cast<double>(later.iteration - earlier.iteration);
  }

  Sample first_;
  Sample latest_;
};

}  // namespace ferrule::detail
