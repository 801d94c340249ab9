#pragma once

#include <ferrule/linalg/sparse_matrix.hpp>
#include <ferrule/precond/factories.hpp>

#include "linalg/product_chain.hpp"
#include "precond/option_list.hpp"

namespace ferrule::detail {

// For `ChebyshevOptions` and `SmootherOptions`.
template <class Options>
void describe_polynomial(OptionList& list, Options& options) {
  list.add("degree", options.degree, 1, 64, "The polynomial's degree.");
  list.add("lowest_share", options.lowest_share, 0.0001, 0.99,
           "It damps eigenvalues from the largest down to this share of it.");
  list.add("lanczos_steps", options.lanczos_steps, 2, 100,
           "The steps that estimate the largest eigenvalue.");
}

// Chebyshev's iteration for A·z = r, with Jacobi's weights.
template <Number T>
class Chebyshev final : public LinearMap<T> {
 public:
  Chebyshev(Context& ctx, const Operator<T>& a, const ChebyshevOptions& options);
  Chebyshev(const Operator<T>& a, Vector<T> weights, const ChebyshevOptions& options,
            double radius);
  // For a matrix that is far from Hermitian.
  static std::shared_ptr<Chebyshev> for_complex_spectrum(Context& ctx, const SparseMatrix<T>& a,
                                                         ChebyshevOptions options);

  // From z = 0.
  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    ProductChain<T> chain(ctx);
    start(chain, r, z);
    chain.flush();
  }
  void apply_adjoint(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    for_adjoint(ctx).apply(ctx, r, z);
  }
  // The same as part of a longer chain, and from the z given.
  void start(ProductChain<T>& chain, const Vector<T>& r, Vector<T>& z) {
    iterate(chain, r, z, true);
  }
  void improve(ProductChain<T>& chain, const Vector<T>& r, Vector<T>& z) {
    iterate(chain, r, z, false);
  }
  // r − A·z, which is good until the next call.
  const Vector<T>& residual(ProductChain<T>& chain, const Vector<T>& r, const Vector<T>& z);

  // The same iteration for Aᴴ, which is this one's adjoint.
  Chebyshev& for_adjoint(Context& ctx);

  std::optional<Operator<T>> widened(Context& ctx, int width) override;
  // The same, or null.
  std::shared_ptr<Chebyshev> for_width(Context& ctx, int width);

  OperatorTraits declared_traits() const override { return map_of(a_).declared_traits(); }
  bool is_hermitian(Context& ctx) override { return map_of(a_).is_hermitian(ctx); }
  std::uint64_t version() const override { return map_of(a_).version(); }

  const Vector<T>& weights() const { return weights_; }
  // Of the weighted matrix, estimated from below.
  double radius() const { return radius_; }

 private:
  void iterate(ProductChain<T>& chain, const Vector<T>& r, Vector<T>& z, bool from_zero);

  Operator<T> a_;
  Vector<T> weights_;
  ChebyshevOptions options_;
  double radius_;
  Vector<T> spare_;
  Vector<T> product_;  // takes no memory if the operator fuses each step with its product
  std::unique_ptr<Chebyshev> adjoint_;
};

// Collective.
template <class T>
std::shared_ptr<Chebyshev<T>> make_smoother(Context& ctx, const SparseMatrix<T>& a,
                                            const SmootherOptions& given, bool is_self_adjoint) {
  const ChebyshevOptions options{given.degree, given.lowest_share, given.lanczos_steps};
  return is_self_adjoint ? std::make_shared<Chebyshev<T>>(ctx, a, options)
                         : Chebyshev<T>::for_complex_spectrum(ctx, a, options);
}

}  // namespace ferrule::detail
