#include "precond/chebyshev.hpp"

#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/parallel/for_each.hpp>

#include "linalg/interleaved.hpp"
#include "linalg/number_types.hpp"
#include "linalg/sparse/sparse_map.hpp"
#include "precond/jacobi.hpp"
#include "precond/kind.hpp"
#include "precond/spectral_radius.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr double safety = 1.1;

// One over the diagonal entry, but no more than two over the sum of the row's moduli.
template <class T>
struct BoundedWeight {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index row, const PatternView& pattern, Span<const T> values,
                                 Span<T> weights) const {
    Real<T> half_sum = 0;
    for (Index entry = pattern.begin(row), end = pattern.end(row); entry < end; ++entry)
      half_sum += modulus(values[entry]) / 2;
    const T diagonal = pattern.value_at(values, row, row);
    const Real<T> size = modulus(diagonal);
    weights[row] = inverse_or_one(size >= half_sum ? diagonal
                                  : size > 0       ? diagonal / size * half_sum
                                                   : T{half_sum});
  }
};

template <class T>
class ChebyshevBuilder final : public Builder<T> {
 public:
  ChebyshevBuilder(const ChebyshevOptions& options, const Hints<T>& /*hints*/)
      : options_(options) {}

  Operator<T> build(Context& ctx, const Operator<T>& a, PreconditionerReport& /*report*/) override {
    return make_operator<Chebyshev<T>>(ctx, a, options_);
  }
  bool applies_operator() const override { return true; }

 private:
  ChebyshevOptions options_;
};

}  // namespace

template <Number T>
Chebyshev<T>::Chebyshev(const Operator<T>& a, Vector<T> weights, const ChebyshevOptions& options,
                        double radius)
    : LinearMap<T>(a.row_layout(), a.row_layout()),
      a_(a),
      weights_(std::move(weights)),
      options_(options),
      radius_(radius),
      spare_(a.row_layout()),
      product_(a.row_layout()) {}

template <Number T>
Chebyshev<T>::Chebyshev(Context& ctx, const Operator<T>& a, const ChebyshevOptions& options)
    : Chebyshev(a, jacobi_weights(ctx, "chebyshev", a), options, 0) {
  radius_ = spectral_radius(ctx, map_of(a), weights_, options.lanczos_steps);
}

// The weights put every eigenvalue within a modulus of two. A polynomial for the upper half of that
// interval stays small on the disc that convection fills.
template <Number T>
std::shared_ptr<Chebyshev<T>> Chebyshev<T>::for_complex_spectrum(Context& ctx,
                                                                 const SparseMatrix<T>& a,
                                                                 ChebyshevOptions options) {
  const SparseMap<T>& matrix = sparse_of(a);
  Vector<T> weights(a.row_layout());
  for_each(ctx, {weights.size(), "Chebyshev: weights"}, matrix.pattern()->view(),
           read(matrix.values()), write(weights), BoundedWeight<T>{});
  options.lowest_share = larger(options.lowest_share, 0.5);
  return std::make_shared<Chebyshev>(a, std::move(weights), options, 2 / safety);
}

template <Number T>
Chebyshev<T>& Chebyshev<T>::for_adjoint(Context& ctx) {
  if (adjoint_) return *adjoint_;
  const SetUpScope set_up(ctx);
  Vector<T> weights(this->row_layout());
  conjugate(ctx, weights_, weights);
  // If an earlier kernel has failed, that did nothing, and must not count as done.
  ctx.synchronize();
  adjoint_ = std::make_unique<Chebyshev>(adjoint(a_), std::move(weights), options_, radius_);
  return *adjoint_;
}

template <Number T>
std::shared_ptr<Chebyshev<T>> Chebyshev<T>::for_width(Context& ctx, int width) {
  const std::optional<Operator<T>> a = map_of(a_).widened(ctx, width);
  if (!a) return nullptr;
  return std::make_shared<Chebyshev>(*a, repeated(ctx, weights_, width), options_, radius_);
}

template <Number T>
std::optional<Operator<T>> Chebyshev<T>::widened(Context& ctx, int width) {
  std::shared_ptr<LinearMap<T>> wide = for_width(ctx, width);
  return wide ? std::optional(Operator<T>(std::move(wide))) : std::nullopt;
}

// The three-term form (Saad, Iterative Methods for Sparse Linear Systems, section 12.3), in which
// each iterate replaces the last but one.
template <Number T>
void Chebyshev<T>::iterate(ProductChain<T>& chain, const Vector<T>& r, Vector<T>& z,
                           bool from_zero) {
  const double centre = safety * radius_ * (1 + options_.lowest_share) / 2;
  const double half_width = safety * radius_ * (1 - options_.lowest_share) / 2;
  const auto iterate_number = [&](int k) -> Vector<T>& {
    return (options_.degree - k) % 2 == 0 ? z : spare_;
  };
  const auto step = [&](int k, const ProductUpdate<T>& update) {
    chain.update(map_of(a_), iterate_number(k), iterate_number(k + 1), update, product_);
  };
  const auto first_gain = static_cast<Real<T>>(1 / centre);
  if (from_zero) {
    chain.update(map_of(a_), r, iterate_number(1), {UpdateKind::start, &r, &weights_, first_gain},
                 product_);
  } else {
    if (&iterate_number(0) != &z) copy(chain.flush(), z, spare_);
    step(0, {UpdateKind::relax, &r, &weights_, first_gain});
  }
  double rho = half_width / centre;
  for (int k = 1; k < options_.degree; ++k) {
    const double next = 1 / (2 * centre / half_width - rho);
    step(k, {from_zero && k == 1 ? UpdateKind::relax : UpdateKind::relax_and_mix, &r, &weights_,
             static_cast<Real<T>>(2 * next / half_width), static_cast<Real<T>>(1 + next * rho)});
    rho = next;
  }
}

template <Number T>
const Vector<T>& Chebyshev<T>::residual(ProductChain<T>& chain, const Vector<T>& r,
                                        const Vector<T>& z) {
  chain.update(map_of(a_), z, spare_, {.kind = UpdateKind::residual, .b = &r}, product_);
  return spare_;
}

PreconditionerKind chebyshev_kind() {
  return make_kind<ChebyshevBuilder>("chebyshev", describe_polynomial<ChebyshevOptions>);
}

}  // namespace detail

template <class T>
Preconditioner<T> chebyshev(Context& ctx, const Operator<T>& a, const ChebyshevOptions& options) {
  const detail::PreconditionerKind kind = detail::chebyshev_kind();
  return detail::set_up_preconditioner(ctx, a, kind, kind.list_options(&options));
}

#define INSTANTIATE(T)                 \
  template class detail::Chebyshev<T>; \
  template Preconditioner<T> chebyshev(Context&, const Operator<T>&, const ChebyshevOptions&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
