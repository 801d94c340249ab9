#pragma once

// Short lambdas, which one file compiles with the accelerator's compiler and one with the host's.

#include <ferrule/parallel.hpp>

#include "harness.hpp"

namespace bench {

using Pass = void (*)(fr::Context& ctx, Index side, const Vector& x, Vector& y);

struct LambdaPasses {
  Pass axpy;
  Pass stencil;
  Pass dot;
};

LambdaPasses passes_of_host_compiler();

inline namespace FERRULE_COMPILER_NAMESPACE {

inline void axpy_pass(fr::Context& ctx, Index side, const Vector& x, Vector& y) {
  const double a = 1e-3 / static_cast<double>(side);
  fr::for_each(
      ctx, side * side, read(x), update(y),
      FERRULE_LAMBDA(Index i, fr::Span<const double> in, fr::Span<double> out) {
        out[i] += a * in[i];
      });
}

inline void stencil_pass(fr::Context& ctx, Index side, const Vector& x, Vector& y) {
  const double rate = 1 / static_cast<double>(side);
  fr::for_each(
      ctx, fr::Box({1, side - 1}, {1, side - 1}), view(read(x), side, side),
      view(update(y), side, side),
      FERRULE_LAMBDA(Index j, Index i, fr::View<const double, 2> u, fr::View<double, 2> next) {
        next(j, i) = rate * (u(j - 1, i) + u(j, i - 1) + u(j, i + 1) + u(j + 1, i) - 4 * u(j, i));
      });
}

inline void dot_pass(fr::Context& ctx, Index side, const Vector& x, Vector& y) {
  fr::sum(
      ctx, side * side, read(x), read(y),
      FERRULE_LAMBDA(Index i, fr::Span<const double> a, fr::Span<const double> b) {
        return a[i] * b[i];
      });
}

}  // namespace FERRULE_COMPILER_NAMESPACE
}  // namespace bench
