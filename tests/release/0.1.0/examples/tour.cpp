// Kernels, vectors and a solve. It reads stiffness.mtx from the current folder.

#include <cstdio>
#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

int main() try {
  fr::Context ctx;  // the best device present, or the one in FERRULE_DEVICE
  const fr::Index n = 1'000'000;
  fr::Vector<double> x(n), y(std::vector<double>(n, 1.0)), w(std::vector<double>(n, 2.0));

  fr::for_each(
      ctx, n, fr::write(x), FERRULE_LAMBDA(fr::Index i, fr::Span<double> x) { x[i] = 0.5 * i; });

  // One pass updates y and sums a term.
  const double total = fr::sum(
      ctx, n, fr::read(x), fr::update(y),
      FERRULE_LAMBDA(fr::Index i, fr::Span<const double> x, fr::Span<double> y) {
        if (x[i] < 0) FERRULE_THROW("negative density");  // arrives as fr::KernelError
        return y[i] += x[i];
      });

  const fr::Diagonal<double> d(std::move(w));
  const double energy = fr::adot(ctx, d, x, y);
  const std::vector<double> values = y.to_host();
  ctx.synchronize();
  std::printf("total %.0f, energy %.6e, last %.1f\n", total, energy, values.back());

  const auto a = fr::read_matrix<double>("stiffness.mtx");
  fr::Vector<double> b(std::vector<double>(a.rows(), 1.0)),
      u(a.rows());  // a new vector reads as zeros
  const fr::SolveResult result = fr::solve(ctx, a, b, u, {.rtol = 1e-10});
  std::printf("%s on %s\n", to_string(result.reason), ctx.device().name().c_str());
  return result.converged() ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
