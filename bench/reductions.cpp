#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform_reduce.h>

#include <ferrule/linalg/diagonal.hpp>
#include <ferrule/parallel/reduction.hpp>
#include <ferrule/vendor/blas.hpp>
#include <ferrule/vendor/thrust.hpp>

#include "harness.hpp"

namespace bench {
namespace {

struct WeightedProduct {
  const double* w;
  const double* x;
  const double* y;

  FERRULE_INLINE double operator()(int i) const { return y[i] * w[i] * x[i]; }
};

void compare_at(fr::Context& ctx, Index n) {
  const Vector x = random_vector(n, 1);
  const Vector y = random_vector(n, 2);
  const fr::Diagonal<double> d(random_vector(n, 3));
  const auto raw_x = read(x).on(ctx);
  const auto raw_y = read(y).on(ctx);
  const auto raw_w = read(d.entries()).on(ctx);
  const int count = static_cast<int>(n);
  cublasHandle_t blas = fr::vendor::blas(ctx);

  using Reduction = std::function<double()>;
  const auto compare = [&](const char* task, const char* peer, int vectors, const Reduction& ours,
                           const Reduction& theirs) {
    require_agreement(task, ours(), theirs(), 1e-12);
    const std::vector<double> times = time_each({ours, theirs});
    print({task, std::to_string(n), peer, times[0], times[1], 8.0 * vectors * count});
  };
  // Thrust as most programs call it, and at its best, with its scratch from a pool.
  const auto compare_thrust = [&](const char* task, int vectors, const double* left,
                                  const Reduction& ours) {
    const auto reduce = [&](auto policy) {
      const thrust::counting_iterator<int> first(0);
      return thrust::transform_reduce(policy, first, first + count,
                                      WeightedProduct{raw_w.data(), raw_x.data(), left}, 0.0,
                                      fr::Plus{});
    };
    compare(task, "Thrust", vectors, ours,
            [&] { return reduce(thrust::cuda::par_nosync.on(fr::gpu::stream(ctx))); });
    compare(task, "Thrust, pooled", vectors, ours,
            [&] { return fr::vendor::with_thrust(ctx, task, reduce); });
  };
  compare_thrust("adot", 3, raw_y.data(), [&] { return adot(ctx, d, x, y); });
  compare_thrust("anorm_squared", 2, raw_x.data(), [&] { return anorm_squared(ctx, d, x); });
  double result = 0;
  compare(
      "dot", "cuBLAS", 2, [&] { return dot(ctx, x, y); },
      [&] {
        FERRULE_CHECK(cublasDdot(blas, count, raw_x.data(), 1, raw_y.data(), 1, &result));
        return result;
      });
  compare(
      "norm2", "cuBLAS", 1, [&] { return norm2(ctx, x); },
      [&] {
        FERRULE_CHECK(cublasDnrm2(blas, count, raw_x.data(), 1, &result));
        return result;
      });
}

}  // namespace

void compare_reductions() {
  fr::Context ctx("cuda");
  begin_table(ctx, "Reductions, with the result on the host");
  for (Index n = 1000; n <= 100'000'000; n *= 10) compare_at(ctx, n);
}

}  // namespace bench
