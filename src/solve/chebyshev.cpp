#include "solve/chebyshev.hpp"

#include <cmath>
#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>
#include <ferrule/portable/random.hpp>

#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"

namespace ferrule::detail {
namespace {

constexpr int lanczos_steps = 8;
constexpr double safety = 1.1;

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
double spectral_radius(const std::vector<TridiagonalRow>& rows) {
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

// Of |D|⁻¹A. Lanczos's method finds a lone large eigenvalue far sooner than the power method.
template <class T>
double spectral_radius(Context& ctx, LinearMap<T>& a, const Vector<T>& weights) {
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
  return spectral_radius(rows);
}

// Null unless the operator can fuse a step with its product.
template <class T>
SparseMap<T>* fusing_matrix(LinearMap<T>& a) {
  return is_distributed(a.row_layout()) ? nullptr : a.as_sparse();
}

template <class T>
struct FirstStep {
  Real<T> gain;

  FERRULE_INLINE void operator()(Index i, Span<const T> weights, Span<const T> r, Span<T> z) const {
    z[i] = gain * (weights[i] * r[i]);
  }
};

template <class T>
struct UpdateFromProduct {
  using IsScalarCode = void;
  typename ProductUpdate<T>::Kernel then;

  FERRULE_INLINE void operator()(Index i, Span<const T> product,
                                 const typename ProductUpdate<T>::Inputs& inputs, Span<T> y) const {
    then(i, product[i], inputs, y);
  }
};

}  // namespace

template <Number T>
Chebyshev<T>::Chebyshev(Context& ctx, LinearMap<T>& a, Vector<T> weights,
                        const Polynomial& polynomial)
    : LinearMap<T>(a.row_layout(), a.row_layout()),
      a_(a),
      weights_(std::move(weights)),
      polynomial_(polynomial),
      radius_(spectral_radius(ctx, a, weights_)),
      spare_(a.row_layout()),
      product_(fusing_matrix(a) != nullptr ? Layout() : a.row_layout()) {}

// The three-term form (Saad, Iterative Methods for Sparse Linear Systems, section 12.3), in which
// each iterate replaces the last but one.
template <Number T>
void Chebyshev<T>::iterate(Context& ctx, const Vector<T>& r, Vector<T>& z, bool from_zero) {
  const double centre = safety * radius_ * (1 + polynomial_.lowest_share) / 2;
  const double half_width = safety * radius_ * (1 - polynomial_.lowest_share) / 2;
  const auto iterate_number = [&](int k) -> Vector<T>& {
    return (polynomial_.degree - k) % 2 == 0 ? z : spare_;
  };
  const auto first_gain = static_cast<Real<T>>(1 / centre);
  if (from_zero) {
    for_each(ctx, Range(r.size(), "Chebyshev: first step").flops(2 * r.size()), read(weights_),
             read(r), write(iterate_number(1)), FirstStep<T>{first_gain});
  } else {
    step(ctx, z, iterate_number(1), {UpdateKind::relax, &r, &weights_, first_gain});
  }
  double rho = half_width / centre;
  for (int k = 1; k < polynomial_.degree; ++k) {
    const double next = 1 / (2 * centre / half_width - rho);
    step(ctx, iterate_number(k), iterate_number(k + 1),
         {from_zero && k == 1 ? UpdateKind::relax : UpdateKind::relax_and_mix, &r, &weights_,
          static_cast<Real<T>>(2 * next / half_width), static_cast<Real<T>>(1 + next * rho)});
    rho = next;
  }
}

template <Number T>
void Chebyshev<T>::step(Context& ctx, const Vector<T>& from, Vector<T>& to,
                        const ProductUpdate<T>& update) {
  if (SparseMap<T>* matrix = fusing_matrix(a_)) return matrix->apply_update(ctx, from, to, update);
  a_.apply(ctx, from, product_);
  for_each(ctx, Range(to.size(), "Chebyshev: step").flops(7 * to.size()), read(product_),
           update.inputs(from), update.output(to), UpdateFromProduct<T>{update.kernel()});
}

#define INSTANTIATE(T) template class Chebyshev<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
