#pragma once

#include "linalg/linear_map.hpp"
#include "linalg/product_update.hpp"

namespace ferrule::detail {

struct Polynomial {
  int degree;
  // It damps the eigenvalues from the largest down to this share of it.
  double lowest_share;
};

// Chebyshev's iteration for A·z = r, with Jacobi's weights. It refers to `a`, which must outlive
// it.
template <Number T>
class Chebyshev final : public LinearMap<T> {
 public:
  Chebyshev(Context& ctx, LinearMap<T>& a, Vector<T> weights, const Polynomial& polynomial);

  // From z = 0.
  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override { iterate(ctx, r, z, true); }
  // From the z given. The degree must be even.
  void improve(Context& ctx, const Vector<T>& r, Vector<T>& z) { iterate(ctx, r, z, false); }

  bool recordable() const override { return a_.recordable(); }
  const Vector<T>& weights() const { return weights_; }
  // Of the weighted matrix, estimated from below.
  double radius() const { return radius_; }
  // Free for any use between two calls.
  Vector<T>& spare() { return spare_; }

 private:
  void iterate(Context& ctx, const Vector<T>& r, Vector<T>& z, bool from_zero);
  void step(Context& ctx, const Vector<T>& from, Vector<T>& to, const ProductUpdate<T>& update);

  LinearMap<T>& a_;
  Vector<T> weights_;
  Polynomial polynomial_;
  double radius_;
  Vector<T> spare_;
  Vector<T> product_;  // empty for a matrix that fuses the step
};

}  // namespace ferrule::detail
