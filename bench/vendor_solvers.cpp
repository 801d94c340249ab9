#include "vendor_solvers.hpp"

#include <array>
#include <cmath>

namespace bench {
namespace {

constexpr double one = 1;
constexpr double minus_one = -1;
constexpr double zero = 0;
constexpr int restart = 30;
constexpr int iterations_per_graph = 10;

template <class Function>
__global__ void each_kernel(int n, Function function) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) function(i);
}

template <class Function>
void launch(cudaStream_t stream, int n, Function function) {
  each_kernel<<<(n + 255) / 256, 256, 0, stream>>>(n, function);
}

struct Scale {
  const double* weights;
  const double* r;
  double* z;
  __device__ void operator()(int i) const { z[i] = weights[i] * r[i]; }
};

// p = z + β·(p − ω·v), where β may be on the card and v may be absent.
struct Direction {
  const double* z;
  double* p;
  double beta;
  const double* beta_on_card = nullptr;
  double omega = 0;
  const double* v = nullptr;
  __device__ void operator()(int i) const {
    p[i] = z[i] + (beta_on_card != nullptr ? *beta_on_card : beta) *
                      (v != nullptr ? p[i] - omega * v[i] : p[i]);
  }
};

struct CgScalars {
  double rz, pq, alpha, minus_alpha, rr, next_rz, beta;
};

struct SetAlpha {
  CgScalars* s;
  __device__ void operator()(int /*i*/) const { s->minus_alpha = -(s->alpha = s->rz / s->pq); }
};

struct SetBeta {
  CgScalars* s;
  __device__ void operator()(int /*i*/) const {
    s->beta = s->next_rz / s->rz;
    s->rz = s->next_rz;
  }
};

}  // namespace

VendorSolvers::VendorSolvers(fr::Context& ctx, const Matrix& a, const Vector& b)
    : ctx_(ctx),
      n_(static_cast<int>(a.rows())),
      blas_(fr::vendor::blas(ctx)),
      sparse_(fr::vendor::sparse(ctx)),
      stream_(fr::gpu::stream(ctx)),
      offsets_(reinterpret_cast<std::int32_t*>(allocate(n_ + 1))) {
  for (double** vector : {&b_, &inverse_, &x_, &r_, &z_, &p_, &q_, &shadow_, &t_})
    *vector = allocate(n_);
  scalars_ = allocate(restart + 1);
  result_ = Vector::wrap(ctx, x_, n_);
  Vector own_b = Vector::wrap(ctx, b_, n_);
  Vector own_inverse = Vector::wrap(ctx, inverse_, n_);
  copy(ctx, b, own_b);
  copy(ctx, inverse_diagonal(ctx, a), own_inverse);
  FERRULE_CHECK(cudaMemcpyAsync(offsets_, narrow_offsets(a).data(), (n_ + 1) * sizeof(std::int32_t),
                                cudaMemcpyDefault, stream_));
  const std::array products{prepare_product(a, CUSPARSE_SPMV_CSR_ALG1),
                            prepare_product(a, CUSPARSE_SPMV_CSR_ALG2)};
  const auto use = [&](const Product& product) -> Action {
    return [&] {
      product_ = product;
      for (int k = 0; k < 10; ++k) multiply_b();
      ctx.synchronize();
    };
  };
  const std::vector<double> times = time_each({use(products[0]), use(products[1])});
  product_ = products[times[0] <= times[1] ? 0 : 1];
}

VendorSolvers::~VendorSolvers() {
  if (graph_ != nullptr) FERRULE_CHECK_NOTHROW(cudaGraphExecDestroy(graph_));
  for (cusparseSpMatDescr_t matrix : matrices_) FERRULE_CHECK_NOTHROW(cusparseDestroySpMat(matrix));
  for (const auto& [data, descriptor] : descriptors_)
    FERRULE_CHECK_NOTHROW(cusparseDestroyDnVec(descriptor));
  FERRULE_CHECK_NOTHROW(cublasSetStream(blas_, stream_));  // which drops the graph's workspace
  for (void* data : memory_) FERRULE_CHECK_NOTHROW(cudaFree(data));
}

double* VendorSolvers::allocate(Index count) {
  FERRULE_CHECK(cudaMalloc(&memory_.emplace_back(), count * sizeof(double)));
  return static_cast<double*>(memory_.back());
}

cusparseDnVecDescr_t VendorSolvers::describe(double* vector) {
  cusparseDnVecDescr_t& descriptor = descriptors_[vector];
  if (descriptor == nullptr)
    FERRULE_CHECK(cusparseCreateDnVec(&descriptor, n_, vector, CUDA_R_64F));
  return descriptor;
}

VendorSolvers::Product VendorSolvers::prepare_product(const Matrix& a,
                                                      cusparseSpMVAlg_t algorithm) {
  // The matrix never changes, so these addresses outlast their guards.
  const auto columns = read(a.columns()).on(ctx_);
  const auto values = read(a.values()).on(ctx_);
  Product product{nullptr, algorithm};
  FERRULE_CHECK(cusparseCreateCsr(&product.matrix, n_, n_, a.nnz(), offsets_,
                                  const_cast<std::int32_t*>(columns.data()),
                                  const_cast<double*>(values.data()), CUSPARSE_INDEX_32I,
                                  CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  matrices_.push_back(product.matrix);
  std::size_t bytes = 0;
  FERRULE_CHECK(cusparseSpMV_bufferSize(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
                                        product.matrix, describe(p_), &zero, describe(q_),
                                        CUDA_R_64F, algorithm, &bytes));
  product.buffer = allocate(static_cast<Index>(bytes / sizeof(double)) + 1);
  FERRULE_CHECK(cusparseSpMV_preprocess(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
                                        product.matrix, describe(p_), &zero, describe(q_),
                                        CUDA_R_64F, algorithm, product.buffer));
  return product;
}

void VendorSolvers::multiply(double* x, double* y) {
  FERRULE_CHECK(cusparseSpMV(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, product_.matrix,
                             describe(x), &zero, describe(y), CUDA_R_64F, product_.algorithm,
                             product_.buffer));
}

void VendorSolvers::multiply_b() { multiply(b_, x_); }

void VendorSolvers::precondition(const double* r, double* z) {
  launch(stream_, n_, Scale{inverse_, r, z});
}

double VendorSolvers::dot(const double* x, const double* y) {
  double result = 0;
  FERRULE_CHECK(cublasDdot(blas_, n_, x, 1, y, 1, &result));
  return result;
}

// A dot product is faster than cuBLAS's own norm.
double VendorSolvers::norm(const double* x) { return std::sqrt(dot(x, x)); }

void VendorSolvers::axpy(double a, const double* x, double* y) {
  FERRULE_CHECK(cublasDaxpy(blas_, n_, &a, x, 1, y, 1));
}

void VendorSolvers::start() {
  FERRULE_CHECK(cudaMemsetAsync(x_, 0, n_ * sizeof(double), stream_));
  FERRULE_CHECK(cublasDcopy(blas_, n_, b_, 1, r_, 1));
}

int VendorSolvers::cg(int iterations, double rtol) {
  start();
  precondition(r_, p_);
  const double target = rtol * norm(b_);
  double rz = dot(r_, p_);
  for (int done = 1;; ++done) {
    multiply(p_, q_);
    const double alpha = rz / dot(p_, q_);
    axpy(alpha, p_, x_);
    axpy(-alpha, q_, r_);
    if (norm(r_) <= target || done == iterations) return done;
    precondition(r_, z_);
    const double previous = std::exchange(rz, dot(r_, z_));
    launch(stream_, n_, Direction{z_, p_, rz / previous});
  }
}

void VendorSolvers::record_cg() {
  constexpr Index workspace = Index{4} << 20;
  auto* s = reinterpret_cast<CgScalars*>(scalars_);
  FERRULE_CHECK(cublasSetWorkspace(blas_, allocate(workspace), workspace * sizeof(double)));
  FERRULE_CHECK(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal));
  for (int k = 0; k < iterations_per_graph; ++k) {
    multiply(p_, q_);
    FERRULE_CHECK(cublasDdot(blas_, n_, p_, 1, q_, 1, &s->pq));
    launch(stream_, 1, SetAlpha{s});
    FERRULE_CHECK(cublasDaxpy(blas_, n_, &s->alpha, p_, 1, x_, 1));
    FERRULE_CHECK(cublasDaxpy(blas_, n_, &s->minus_alpha, q_, 1, r_, 1));
    FERRULE_CHECK(cublasDdot(blas_, n_, r_, 1, r_, 1, &s->rr));
    precondition(r_, z_);
    FERRULE_CHECK(cublasDdot(blas_, n_, r_, 1, z_, 1, &s->next_rz));
    launch(stream_, 1, SetBeta{s});
    launch(stream_, n_, Direction{z_, p_, 0, &s->beta});
  }
  cudaGraph_t captured = nullptr;
  FERRULE_CHECK(cudaStreamEndCapture(stream_, &captured));
  FERRULE_CHECK(cudaGraphInstantiate(&graph_, captured));
  FERRULE_CHECK(cudaGraphDestroy(captured));
}

void VendorSolvers::cg_in_graph(int iterations) {
  FERRULE_CHECK(cublasSetPointerMode(blas_, CUBLAS_POINTER_MODE_DEVICE));
  if (graph_ == nullptr) record_cg();
  start();
  precondition(r_, p_);
  FERRULE_CHECK(cublasDdot(blas_, n_, r_, 1, p_, 1, &reinterpret_cast<CgScalars*>(scalars_)->rz));
  for (int done = 0; done < iterations; done += iterations_per_graph)
    FERRULE_CHECK(cudaGraphLaunch(graph_, stream_));
  FERRULE_CHECK(cublasSetPointerMode(blas_, CUBLAS_POINTER_MODE_HOST));
}

void VendorSolvers::bicgstab(int iterations) {
  start();
  for (double* vector : {shadow_, p_}) FERRULE_CHECK(cublasDcopy(blas_, n_, r_, 1, vector, 1));
  double rho = dot(shadow_, r_);
  for (int done = 0; done < iterations && norm(r_) > 0; ++done) {
    precondition(p_, z_);
    multiply(z_, q_);
    const double alpha = rho / dot(shadow_, q_);
    axpy(alpha, z_, x_);
    axpy(-alpha, q_, r_);
    precondition(r_, z_);
    multiply(z_, t_);
    const double omega = dot(t_, r_) / dot(t_, t_);
    axpy(omega, z_, x_);
    axpy(-omega, t_, r_);
    const double previous = std::exchange(rho, dot(shadow_, r_));
    launch(stream_, n_, Direction{r_, p_, rho / previous * alpha / omega, nullptr, omega, q_});
  }
}

// Classical Gram-Schmidt, as two dense products with the whole basis.
void VendorSolvers::gmres(int iterations) {
  if (basis_ == nullptr) basis_ = allocate(Index{restart + 1} * n_);
  const auto normalise = [&](double* v) {
    const double length = norm(v);
    const double inverse = 1 / length;
    FERRULE_CHECK(cublasDscal(blas_, n_, &inverse, v, 1));
    return length;
  };
  start();
  for (int done = 0; done < iterations; done += restart) {
    const int size = std::min(restart, iterations - done);
    std::array<std::array<double, restart + 1>, restart> columns{};
    std::array<double, restart + 1> cosines{}, sines{}, right{};
    const auto rotate = [&](std::array<double, restart + 1>& v, int k) {
      const double upper = v[k];
      v[k] = cosines[k] * upper + sines[k] * v[k + 1];
      v[k + 1] = cosines[k] * v[k + 1] - sines[k] * upper;
    };
    FERRULE_CHECK(cublasDcopy(blas_, n_, b_, 1, basis_, 1));
    if (done > 0) {
      multiply(x_, q_);
      axpy(-1, q_, basis_);
    }
    right[0] = normalise(basis_);
    for (int j = 0; j < size; ++j) {
      double* next = basis_ + Index{j + 1} * n_;
      auto& h = columns[j];
      precondition(next - n_, z_);
      multiply(z_, next);
      FERRULE_CHECK(cublasDgemv(blas_, CUBLAS_OP_T, n_, j + 1, &one, basis_, n_, next, 1, &zero,
                                scalars_, 1));
      FERRULE_CHECK(cublasDgemv(blas_, CUBLAS_OP_N, n_, j + 1, &minus_one, basis_, n_, scalars_, 1,
                                &one, next, 1));
      FERRULE_CHECK(cudaMemcpyAsync(h.data(), scalars_, (j + 1) * sizeof(double), cudaMemcpyDefault,
                                    stream_));
      h[j + 1] = normalise(next);
      for (int k = 0; k < j; ++k) rotate(h, k);
      cosines[j] = h[j] / std::hypot(h[j], h[j + 1]);
      sines[j] = h[j + 1] / std::hypot(h[j], h[j + 1]);
      rotate(h, j);
      rotate(right, j);
    }
    for (int j = size - 1; j >= 0; --j) {
      right[j] /= columns[j][j];
      for (int k = 0; k < j; ++k) right[k] -= columns[j][k] * right[j];
    }
    FERRULE_CHECK(
        cudaMemcpyAsync(scalars_, right.data(), size * sizeof(double), cudaMemcpyDefault, stream_));
    FERRULE_CHECK(
        cublasDgemv(blas_, CUBLAS_OP_N, n_, size, &one, basis_, n_, scalars_, 1, &zero, q_, 1));
    precondition(q_, z_);
    axpy(1, z_, x_);
  }
}

}  // namespace bench
