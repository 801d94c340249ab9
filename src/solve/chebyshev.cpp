#include <ferrule/parallel/for_each.hpp>
#include <ferrule/portable/random.hpp>

#include "linalg/number_types.hpp"
#include "solve/preconditioner.hpp"

namespace ferrule::detail {
namespace {

// With an odd degree the preconditioner stays positive even if the largest eigenvalue is missed.
constexpr int degree = 3;
constexpr int power_iterations = 12;
constexpr double safety = 1.1;
// The polynomial damps the eigenvalues from the largest down to this share of it.
constexpr double lowest_share = 1.0 / 30;

template <class T>
struct RandomStart {
  using IsScalarCode = void;
  FERRULE_INLINE void operator()(Index i, Span<T> x) const {
    x[i] = T{static_cast<Real<T>>(RandomStream(1, i).uniform() - 0.5)};
  }
};

// The largest eigenvalue of D⁻¹A, roughly.
template <class T>
double spectral_radius(Context& ctx, LinearMap<T>& a, const Vector<T>& weights) {
  Vector<T> x(a.rows());
  Vector<T> y(a.rows());
  for_each(ctx, {x.size(), "Chebyshev: start"}, write(x), RandomStart<T>{});
  Real<T> radius = 1;
  for (int k = 0; k < power_iterations; ++k) {
    a.apply(ctx, x, y);
    pointwise_multiply(ctx, weights, y, x);
    const Real<T> growth = norm2(ctx, x);
    if (!(growth > 0) || !is_finite(growth)) break;
    scale(ctx, 1 / growth, x);
    radius = growth;
  }
  return radius;
}

// In the first step z is zero, and there is no product.
template <class T>
struct Step {
  Real<T> momentum;
  Real<T> gain;
  bool is_first;

  FERRULE_INLINE void operator()(Index i, Span<const T> weights, Span<const T> r,
                                 Span<const T> product, Span<T> change, Span<T> z) const {
    if (is_first) {
      z[i] = change[i] = gain * (weights[i] * r[i]);
    } else {
      z[i] += change[i] = momentum * change[i] + gain * (weights[i] * (r[i] - product[i]));
    }
  }
};

template <Number T>
class Chebyshev final : public LinearMap<T> {
 public:
  Chebyshev(Context& ctx, LinearMap<T>& a, Vector<T> weights)
      : LinearMap<T>(a.rows(), a.rows()),
        a_(a),
        weights_(std::move(weights)),
        largest_(safety * spectral_radius(ctx, a, weights_)),
        product_(a.rows()),
        change_(a.rows()) {}

  // Saad, Iterative Methods for Sparse Linear Systems, algorithm 12.1.
  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    const double centre = largest_ * (1 + lowest_share) / 2;
    const double radius = largest_ * (1 - lowest_share) / 2;
    const auto step = [&](double momentum, double gain, bool is_first) {
      for_each(ctx, Range(r.size(), "Chebyshev").flops(6 * r.size()), read(weights_), read(r),
               read(product_), update(change_), update(z),
               Step<T>{static_cast<Real<T>>(momentum), static_cast<Real<T>>(gain), is_first});
    };
    step(0, 1 / centre, true);
    double rho = radius / centre;
    for (int k = 1; k < degree; ++k) {
      a_.apply(ctx, z, product_);
      const double next = 1 / (2 * centre / radius - rho);
      step(next * rho, 2 * next / radius, false);
      rho = next;
    }
  }

  bool recordable() const override { return a_.recordable(); }

 private:
  LinearMap<T>& a_;
  Vector<T> weights_;
  double largest_;
  Vector<T> product_;
  Vector<T> change_;
};

}  // namespace

template <class T>
std::shared_ptr<LinearMap<T>> make_chebyshev(Context& ctx, LinearMap<T>& a, Vector<T> weights) {
  return std::make_shared<Chebyshev<T>>(ctx, a, std::move(weights));
}

#define INSTANTIATE(T) \
  template std::shared_ptr<LinearMap<T>> make_chebyshev(Context&, LinearMap<T>&, Vector<T>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
