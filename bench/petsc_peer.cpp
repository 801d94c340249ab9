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
  check(PetscInitializeNoArguments());
  (void)std::atexit([] { PetscFinalize(); });
}

class PetscSystem {
 public:
  PetscSystem(const Matrix& a, const Vector& b)
      : offsets_(narrow_offsets(a)),
        columns_(a.columns().to_host()),
        values_(a.values().to_host()),
        right_side_(b.to_host()) {
    start_petsc();
    const auto rows = static_cast<PetscInt>(a.rows());
    check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, rows, rows, offsets_.data(), columns_.data(),
                                    values_.data(), &a_));
    check(MatSetOption(a_, MAT_SPD, PETSC_TRUE));
    check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, rows, right_side_.data(), &b_));
    check(VecDuplicate(b_, &x_));
    check(VecDuplicate(b_, &r_));
  }
  PetscSystem(const PetscSystem&) = delete;
  PetscSystem& operator=(const PetscSystem&) = delete;
  ~PetscSystem() {
    for (Vec* vector : {&b_, &x_, &r_}) VecDestroy(vector);
    MatDestroy(&a_);
  }

  Index solve(const std::string& options) {
    const std::string all =
        "-ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 " + options;
    check(PetscOptionsClear(nullptr));
    check(PetscOptionsInsertString(nullptr, all.c_str()));
    KSP solver = nullptr;
    PetscInt iterations = 0;
    check(KSPCreate(PETSC_COMM_SELF, &solver));
    check(KSPSetOperators(solver, a_, a_));
    check(KSPSetFromOptions(solver));
    check(KSPSolve(solver, b_, x_));
    check(KSPGetIterationNumber(solver, &iterations));
    check(KSPDestroy(&solver));
    check(MatResidual(a_, b_, x_, r_));
    require_agreement("PETSc's residual", 1 + norm(r_) / norm(b_), 1, 2e-8);
    return iterations;
  }

 private:
  static double norm(Vec vector) {
    double result = 0;
    check(VecNorm(vector, NORM_2, &result));
    return result;
  }

  std::vector<PetscInt> offsets_;
  std::vector<PetscInt> columns_;
  std::vector<double> values_;
  std::vector<double> right_side_;
  Mat a_ = nullptr;
  Vec b_ = nullptr;
  Vec x_ = nullptr;
  Vec r_ = nullptr;
};

}  // namespace

PetscSolve petsc_peer(const Matrix& a, const Vector& b) {
  return [system = std::make_shared<PetscSystem>(a, b)](const std::string& options) {
    return system->solve(options);
  };
}

}  // namespace bench
