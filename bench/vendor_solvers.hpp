#pragma once

#include <ferrule/vendor/blas.hpp>
#include <ferrule/vendor/sparse.hpp>
#include <map>

#include "matrices.hpp"

namespace bench {

// Jacobi-preconditioned Krylov methods as one writes them with cuSPARSE and cuBLAS. All set-up is
// done beforehand, and the product uses the faster of cuSPARSE's two CSR algorithms.
class VendorSolvers {
 public:
  VendorSolvers(fr::Context& ctx, const Matrix& a, const Vector& b);
  VendorSolvers(const VendorSolvers&) = delete;
  VendorSolvers& operator=(const VendorSolvers&) = delete;
  ~VendorSolvers();

  // Each starts from zero. These have their scalars on the host.
  void multiply_b();
  // Returns the iterations done.
  int cg(int iterations, double rtol = 0);
  void bicgstab(int iterations);
  void gmres(int iterations);
  // The same calls with their scalars on the card, replayed as graphs of ten iterations.
  void cg_in_graph(int iterations);

  // What the last of them computed.
  const Vector& result() const { return result_; }

 private:
  struct Product {
    cusparseSpMatDescr_t matrix = nullptr;
    cusparseSpMVAlg_t algorithm{};
    void* buffer = nullptr;
  };

  double* allocate(Index count);
  cusparseDnVecDescr_t describe(double* vector);
  Product prepare_product(const Matrix& a, cusparseSpMVAlg_t algorithm);
  void multiply(double* x, double* y);
  void precondition(const double* r, double* z);
  void start();
  void record_cg();
  double dot(const double* x, const double* y);
  double norm(const double* x);
  void axpy(double a, const double* x, double* y);

  fr::Context& ctx_;
  int n_;
  cublasHandle_t blas_;
  cusparseHandle_t sparse_;
  cudaStream_t stream_;
  std::vector<void*> memory_;
  std::vector<cusparseSpMatDescr_t> matrices_;
  std::map<double*, cusparseDnVecDescr_t> descriptors_;
  std::int32_t* offsets_;
  double *b_, *inverse_, *x_, *r_, *z_, *p_, *q_, *shadow_, *t_, *scalars_;
  double* basis_ = nullptr;
  Vector result_;
  Product product_;
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace bench
