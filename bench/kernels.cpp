// for_each against the kernels that a CUDA programmer would write.

#include <ferrule/gpu.hpp>
#include <ferrule/parallel.hpp>

#include "harness.hpp"

namespace bench {

using fr::Span;
using In = Span<const double>;

constexpr int side = 8192;
constexpr int size = side * side;

__global__ void copy_kernel(const double* __restrict__ x, double* __restrict__ z) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) z[i] = x[i];
}

__global__ void triad_kernel(const double* __restrict__ x, const double* __restrict__ y,
                             double* __restrict__ z) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) z[i] = x[i] + 3 * y[i];
}

__global__ void stencil_kernel(const double* __restrict__ u, double* __restrict__ next) {
  const unsigned i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= side - 1 || j >= side - 1) return;
  const unsigned at = j * side + i;
  next[at] = u[at] + 0.2 * (u[at - side] + u[at - 1] + u[at + 1] + u[at + side] - 4 * u[at]);
}

__global__ void empty_kernel(const double* /*x*/, const double* /*y*/, double* /*z*/) {}

void compare_kernels() {
  fr::Context ctx("cuda");
  begin_table(ctx, "for_each");
  const Vector x = random_vector(size, 1);
  const Vector y = random_vector(size, 2);
  Vector z(size);
  Vector expected(size);
  const auto raw_x = read(x).on(ctx);
  const auto raw_y = read(y).on(ctx);
  cudaStream_t stream = fr::gpu::stream(ctx);

  const auto compare = [&](const char* task, int launches, int vectors, const Action& ours,
                           const std::function<void(double*)>& theirs) {
    std::vector<double> times;
    {
      const auto out = update(expected).on(ctx);
      const auto often = [&](const Action& launch) -> Action {
        return [&, launch] {
          for (int k = 0; k < launches; ++k) launch();
          ctx.synchronize();
        };
      };
      times = time_each({often(ours), often([&] { theirs(out.data()); })});
      FERRULE_CHECK_LAUNCH(ctx);
    }
    require_agreement(ctx, task, z, expected, 0);
    print({task, vectors > 0 ? std::to_string(size) : "1", "CUDA by hand", times[0] / launches,
           times[1] / launches, 8.0 * vectors * size});
  };

  const auto copy = FERRULE_LAMBDA(Index i, In a, Span<double> c) { c[i] = a[i]; };
  compare(
      "copy", 10, 2, [&] { for_each(ctx, size, read(x), write(z), copy); },
      [&](double* out) { copy_kernel<<<size / 256, 256, 0, stream>>>(raw_x.data(), out); });

  const auto triad = FERRULE_LAMBDA(Index i, In a, In b, Span<double> c) {
    c[i] = a[i] + 3 * b[i];
  };
  compare(
      "triad", 10, 3, [&] { for_each(ctx, size, read(x), read(y), write(z), triad); },
      [&](double* out) {
        triad_kernel<<<size / 256, 256, 0, stream>>>(raw_x.data(), raw_y.data(), out);
      });

  const auto stencil =
      FERRULE_LAMBDA(Index j, Index i, fr::View<const double, 2> u, fr::View<double, 2> next) {
    next(j, i) =
        u(j, i) + 0.2 * (u(j - 1, i) + u(j, i - 1) + u(j, i + 1) + u(j + 1, i) - 4 * u(j, i));
  };
  compare(
      "heat stencil", 10, 2,
      [&] {
        for_each(ctx, fr::Box({1, side - 1}, {1, side - 1}), view(read(x), side, side),
                 view(update(z), side, side), stencil);
      },
      [&](double* out) {
        stencil_kernel<<<dim3(side / 64, side / 4), dim3(64, 4), 0, stream>>>(raw_x.data(), out);
      });

  const auto nothing = FERRULE_LAMBDA(Index, In, In, Span<double>){};
  compare(
      "empty launch", 1000, 0, [&] { for_each(ctx, 1, read(x), read(y), update(z), nothing); },
      [&](double* out) { empty_kernel<<<1, 256, 0, stream>>>(raw_x.data(), raw_y.data(), out); });
}

}  // namespace bench
