// A CUDA program that keeps its own stream, memory and library calls, and takes on Ferrule's
// kernels. Nothing in it waits by hand: the one stream orders all the work.

#include <thrust/sort.h>

#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <ferrule/vendor/blas.hpp>
#include <ferrule/vendor/fft.hpp>
#include <ferrule/vendor/random.hpp>
#include <ferrule/vendor/solver.hpp>
#include <ferrule/vendor/thrust.hpp>

namespace fr = ferrule;
using fr::Index;
using fr::Span;

constexpr int n = 256;

__global__ void add_to_diagonal(fr::gpu::KernelScope scope, double* matrix, double amount) {
  if (!fr::gpu::enter_kernel(scope)) return;
  const Index i = fr::thread_index();
  if (i >= n) FERRULE_THROW("the grid is larger than the matrix");
  matrix[i * (n + 1)] += amount;
}

// Solves a random dense system whose solution is 0, 1, 2 and so on, in reverse.
void solve_dense(fr::Context& ctx, double* matrix, fr::Vector<double>& x) {
  FERRULE_CHECK(curandGenerateUniformDouble(fr::vendor::random(ctx), matrix, std::size_t{n} * n));
  add_to_diagonal<<<n / 64, 64, 0, fr::gpu::stream(ctx)>>>(fr::gpu::kernel_scope(ctx), matrix, n);
  FERRULE_CHECK_LAUNCH(ctx);

  fr::Vector<double> wanted(n);
  fr::for_each(
      ctx, n, fr::write(wanted),
      FERRULE_LAMBDA(Index i, Span<double> v) { v[i] = static_cast<double>(n - 1 - i); });

  int work_size = 0;
  FERRULE_CHECK(cusolverDnDgetrf_bufferSize(fr::vendor::solver(ctx), n, n, matrix, n, &work_size));
  fr::Array<double> work_array(work_size);
  fr::Array<int> pivot_array(n + 1);
  const auto work = fr::write(work_array).on(ctx);
  const auto pivots = fr::write(pivot_array).on(ctx);
  const auto solution = fr::read(wanted).on(ctx);
  const auto b = fr::write(x).on(ctx);
  int* const info = pivots.data() + n;
  const double one = 1;
  const double zero = 0;
  FERRULE_CHECK(cublasDgemv(fr::vendor::blas(ctx), CUBLAS_OP_N, n, n, &one, matrix, n,
                            solution.data(), 1, &zero, b.data(), 1));
  FERRULE_CHECK(
      cusolverDnDgetrf(fr::vendor::solver(ctx), n, n, matrix, n, work.data(), pivots.data(), info));
  FERRULE_CHECK(cusolverDnDgetrs(fr::vendor::solver(ctx), CUBLAS_OP_N, n, 1, matrix, n,
                                 pivots.data(), b.data(), n, info));
}

bool run(cudaStream_t stream, double* matrix, double* vector) {
  fr::Context ctx = fr::gpu::adopt(stream);
  auto x = fr::Vector<double>::wrap(ctx, vector, n);
  solve_dense(ctx, matrix, x);
  fr::vendor::with_thrust(ctx, "sort",
                          [&](auto policy) { thrust::sort(policy, vector, vector + n); });
  const double error = fr::max(
      ctx, n, fr::read(x), FERRULE_LAMBDA(Index i, Span<const double> v) {
        return fr::modulus(v[i] - static_cast<double>(i));
      });

  fr::Vector<fr::Complex<double>> spectrum(n / 2 + 1);
  {
    const auto out = fr::write(spectrum).on(ctx);
    FERRULE_CHECK(cufftExecD2Z(fr::vendor::fft(ctx, {n}, CUFFT_D2Z), vector,
                               reinterpret_cast<cufftDoubleComplex*>(out.data())));
  }
  const double total = spectrum.to_host().front().re;
  std::printf("largest error %.1e; the transform's first term is %.6f\n", error, total);
  return error < 1e-10 && std::abs(total - n * (n - 1) / 2.0) < 1e-7;
}

int main() try {
  if (fr::Device::all().front().kind() != fr::DeviceKind::cuda) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  cudaStream_t stream = nullptr;
  double* memory = nullptr;
  FERRULE_CHECK(cudaStreamCreate(&stream));
  FERRULE_CHECK(cudaMalloc(&memory, sizeof(double) * n * (n + 1)));
  const bool is_right = run(stream, memory + n, memory);
  FERRULE_CHECK(cudaFree(memory));
  FERRULE_CHECK(cudaStreamDestroy(stream));
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
