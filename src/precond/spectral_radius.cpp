#include "precond/spectral_radius.hpp"

#include <cmath>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/random.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <class T>
struct RandomStart {
  using IsScalarCode = void;
  Index first;

  FERRULE_INLINE Real<T> operator()(Index i, Span<const T> weights, Span<T> v, Span<T> z) const {
    const auto random = static_cast<Real<T>>(RandomStream(1, first + i).uniform() - 0.5);
    const Real<T> root = square_root(modulus(weights[i]));
    v[i] = random / root;
    z[i] = random * root;
    return random * random;
  }
};

// The vectors are stored unscaled. The next one replaces the one before.
template <class T>
struct NextLanczosVector {
  using IsScalarCode = void;
  Real<T> inverse_norm;
  Real<T> alpha;
  Real<T> of_previous;

  FERRULE_INLINE Real<T> operator()(Index i, Span<const T> weights, Span<const T> product,
                                    Span<const T> v, Span<T> previous, Span<T> z) const {
    const T next = inverse_norm * (product[i] - alpha * v[i]) - of_previous * previous[i];
    const T weighted = modulus(weights[i]) * next;
    previous[i] = next;
    z[i] = weighted;
    return real(conj(next) * weighted);
  }
};

struct TridiagonalRow {
  double diagonal;
  double before;  // the entry to its left
};

// By bisection: t exceeds every modulus just if t − T and t + T are both definite.
double largest_modulus(const std::vector<TridiagonalRow>& rows) {
  const auto is_bound = [&](double t, double sign) {
    double pivot = 1;
    for (const TridiagonalRow& row : rows) {
      pivot = t + sign * row.diagonal - row.before * row.before / pivot;
      if (!(pivot > 0)) return false;
    }
    return true;
  };
  double low = 0;
  double high = 0;
  for (const TridiagonalRow& row : rows) high += std::abs(row.diagonal) + row.before;
  for (int k = 0; k < 24; ++k) {
    const double middle = (low + high) / 2;
    (is_bound(middle, 1) && is_bound(middle, -1) ? high : low) = middle;
  }
  return high > 0 ? high : 1;
}

}  // namespace

// Lanczos's method finds a lone large eigenvalue far sooner than the power method.
template <class T>
double spectral_radius(Context& ctx, LinearMap<T>& a, const Vector<T>& weights, int lanczos_steps) {
  const Layout& layout = a.row_layout();
  Vector<T> v(layout);
  Vector<T> previous(layout);
  Vector<T> z(layout);
  Vector<T> product(layout);
  Real<T> norm = std::sqrt(sum(ctx, {layout, "Lanczos: start"}, read(weights), write(v), write(z),
                               RandomStart<T>{layout.first()}));
  Real<T> previous_norm = 1;
  std::vector<TridiagonalRow> rows;
  for (int k = 0; k < lanczos_steps; ++k) {
    const Real<T> alpha = real(a.apply_dot(ctx, z, &product, z, {})) / norm / norm;
    if (!is_finite(alpha) || !is_finite(norm)) break;
    rows.push_back({alpha, k > 0 ? norm : 0});
    if (k + 1 == lanczos_steps) break;
    const Real<T> next_norm = std::sqrt(
        sum(ctx, {layout, "Lanczos: step"}, read(weights), read(product), read(v), update(previous),
            write(z), NextLanczosVector<T>{1 / norm, alpha, norm / previous_norm}));
    // Only rounding is left once the vectors span an invariant space.
    if (next_norm <= std::sqrt(Limits<Real<T>>::epsilon) * std::abs(alpha)) break;
    std::swap(v, previous);
    previous_norm = std::exchange(norm, next_norm);
  }
  return largest_modulus(rows);
}

#define INSTANTIATE(T) \
  template double spectral_radius(Context&, LinearMap<T>&, const Vector<T>&, int);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
