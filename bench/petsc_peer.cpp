#include "petsc_peer.hpp"

#include <petscksp.h>

#include <cstdlib>
#include <memory>
#include <stdexcept>

namespace bench {
namespace {

void check(PetscErrorCode status) {
  if (status != 0) throw std::runtime_error("PETSc failed with status " + std::to_string(status));
}

void start_petsc() {
  if (PetscInitializeCalled == PETSC_TRUE) return;
  int mpi_is_the_callers = 0;
  MPI_Initialized(&mpi_is_the_callers);
  check(PetscInitializeNoArguments());
  if (mpi_is_the_callers == 0) (void)std::atexit([] { PetscFinalize(); });
}

class PetscSystem {
 public:
  PetscSystem(fr::Context& ctx, const Matrix& a, const Vector& b) : right_side_(b.to_host()) {
    start_petsc();
    comm_ = a.row_layout().communicator().size() > 1 ? PETSC_COMM_WORLD : PETSC_COMM_SELF;
    const std::vector<PetscInt> offsets = narrow_offsets(a);
    const std::vector<Index> wide = a.global_columns(ctx).to_host();
    const std::vector<PetscInt> columns(wide.begin(), wide.end());
    const auto values = read(a.values()).on_host();
    const auto rows = static_cast<PetscInt>(b.size());
    check(MatCreate(comm_, &a_));
    check(MatSetSizes(a_, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE));
    check(MatSetType(a_, MATAIJ));
    // Only the one that suits the matrix's type acts.
    check(MatSeqAIJSetPreallocationCSR(a_, offsets.data(), columns.data(), values.data()));
    check(MatMPIAIJSetPreallocationCSR(a_, offsets.data(), columns.data(), values.data()));
    check(MatSetOption(a_, MAT_SPD, PETSC_TRUE));
    check(MatCreateVecs(a_, nullptr, &b_));
    check(VecDuplicate(b_, &x_));
    check(VecDuplicate(b_, &r_));
    check(VecPlaceArray(b_, right_side_.data()));
  }
  PetscSystem(const PetscSystem&) = delete;
  PetscSystem& operator=(const PetscSystem&) = delete;
  ~PetscSystem() {
    for (Vec* vector : {&b_, &x_, &r_}) VecDestroy(vector);
    MatDestroy(&a_);
  }

  Index solve(const std::string& options, double residual) {
    const std::string all =
        "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 " + options;
    check(PetscOptionsClear(nullptr));
    check(PetscOptionsInsertString(nullptr, all.c_str()));
    KSP solver = nullptr;
    PetscInt iterations = 0;
    check(KSPCreate(comm_, &solver));
    check(KSPSetOperators(solver, a_, a_));
    check(KSPSetFromOptions(solver));
    check(KSPSolve(solver, b_, x_));
    check(KSPGetIterationNumber(solver, &iterations));
    check(KSPDestroy(&solver));
    check(MatResidual(a_, b_, x_, r_));
    require_agreement("PETSc's residual", 1 + norm(r_) / norm(b_), 1 + residual, 2e-8);
    return iterations;
  }

 private:
  static double norm(Vec vector) {
    double result = 0;
    check(VecNorm(vector, NORM_2, &result));
    return result;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  std::vector<double> right_side_;
  Mat a_ = nullptr;
  Vec b_ = nullptr;
  Vec x_ = nullptr;
  Vec r_ = nullptr;
};

}  // namespace

PetscSolve petsc_peer(fr::Context& ctx, const Matrix& a, const Vector& b) {
  return
      [system = std::make_shared<PetscSystem>(ctx, a, b)](
          const std::string& options, double residual) { return system->solve(options, residual); };
}

}  // namespace bench
