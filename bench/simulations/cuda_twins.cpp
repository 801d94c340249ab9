#include <cub/device/device_scan.cuh>
#include <ferrule/gpu.hpp>

#include "peer_kernels.hpp"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets fit 32 bits
namespace bench::cuda {
namespace {

constexpr int block = 128;

int blocks_for(int items) { return (items + block - 1) / block; }
__device__ int item() { return static_cast<int>(blockIdx.x * block + threadIdx.x); }

__global__ void __launch_bounds__(block) push(PlasmaState s) {
  if (item() < s.particles)
    push_particle(s, item(), [](double* to, double x) { atomicAdd(to, x); });
}

__global__ void ampere(PlasmaState s) {
  if (item() < s.slab.side * s.slab.width()) update_field(s, item());
}

__global__ void drift(LiquidState s) {
  if (item() < s.atoms) s.tickets[item()] = atomicAdd(&s.starts[drift_atom(s, item())], 1);
}

__global__ void sort(LiquidState s) {
  if (item() < s.atoms) sort_atom(s, item());
}

__global__ void __launch_bounds__(block) kick(LiquidState s) {
  if (item() < s.atoms) kick_atom(s, item());
}

using spectral::p;
constexpr int elements_per_block = 5;

// A thread keeps a column of an element in registers, and the planes pass through shared memory in
// turn (Świrydowicz, Chalmers, Karakus and Warburton, 2019).
__global__ void __launch_bounds__(elements_per_block* spectral::plane) laplacian(ElementState s) {
  __shared__ double planes[3][elements_per_block][p][p];
  __shared__ double d[p][p];
  const int i = static_cast<int>(threadIdx.x);
  const int j = static_cast<int>(threadIdx.y);
  const int e =
      min(static_cast<int>(blockIdx.x * elements_per_block + threadIdx.z), s.elements - 1);
  auto& layer = planes[0][threadIdx.z];
  auto& x = planes[1][threadIdx.z];
  auto& y = planes[2][threadIdx.z];
  if (threadIdx.z == 0) {
#pragma unroll
    for (int n = 0; n < spectral::plane; ++n) {
      if (n == j * p + i) d[j][i] = s.basis.derivative[n / p][n % p];
    }
  }
  const std::size_t first = std::size_t{spectral::points} * e;
  const double* __restrict__ g = s.geometry + spectral::factors * first + j * p + i;
  double u[p];
  double v[p] = {};
#pragma unroll
  for (int k = 0; k < p; ++k) u[k] = __ldg(s.u + first + k * spectral::plane + j * p + i);
#pragma unroll
  for (int k = 0; k < p; ++k) {
    double f[spectral::factors];
#pragma unroll
    for (int n = 0; n < spectral::factors; ++n)
      f[n] = __ldg(g + n * spectral::points + k * spectral::plane);
    layer[j][i] = u[k];
    __syncthreads();
    double dx = 0, dy = 0, dz = 0;
#pragma unroll
    for (int n = 0; n < p; ++n) {
      dx += d[i][n] * layer[j][n];
      dy += d[j][n] * layer[n][i];
      dz += s.basis.derivative[k][n] * u[n];
    }
    x[j][i] = f[0] * dx + f[1] * dy + f[2] * dz;
    y[j][i] = f[1] * dx + f[3] * dy + f[4] * dz;
    const double z = f[2] * dx + f[4] * dy + f[5] * dz;
    __syncthreads();
#pragma unroll
    for (int n = 0; n < p; ++n) {
      v[k] += d[n][i] * x[j][n] + d[n][j] * y[n][i];
      v[n] += s.basis.derivative[k][n] * z;
    }
  }
#pragma unroll
  for (int k = 0; k < p; ++k) s.v[first + k * spectral::plane + j * p + i] = v[k];
}

}  // namespace

void step(ferrule::Context& ctx, PlasmaState& s) {
  cudaStream_t stream = ferrule::gpu::stream(ctx);
  push<<<blocks_for(s.particles), block, 0, stream>>>(s);
  ampere<<<blocks_for(s.slab.side * s.slab.width()), block, 0, stream>>>(s);
}

void step(ferrule::Context& ctx, LiquidState& s) {
  cudaStream_t stream = ferrule::gpu::stream(ctx);
  const int cells = s.cube.cells * s.cube.cells * s.cube.cells + 1;
  FERRULE_CHECK(cudaMemsetAsync(s.starts, 0, cells * sizeof(int), stream));
  drift<<<blocks_for(s.atoms), block, 0, stream>>>(s);
  // The spare positions are free until the sort.
  std::size_t bytes = s.atoms * sizeof(liquid::Point);
  FERRULE_CHECK(
      cub::DeviceScan::ExclusiveSum(s.spare_positions, bytes, s.starts, s.starts, cells, stream));
  sort<<<blocks_for(s.atoms), block, 0, stream>>>(s);
  std::swap(s.positions, s.spare_positions);
  std::swap(s.velocities, s.spare_velocities);
  kick<<<blocks_for(s.atoms), block, 0, stream>>>(s);
}

void step(ferrule::Context& ctx, ElementState& s) {
  const int blocks = (s.elements + elements_per_block - 1) / elements_per_block;
  laplacian<<<blocks, dim3(p, p, elements_per_block), 0, ferrule::gpu::stream(ctx)>>>(s);
}

}  // namespace bench::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
