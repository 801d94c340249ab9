/* An ordinary PETSc program, which knows nothing of Ferrule. It solves Poisson's equation on a
 * square, or with -f FILE that file's matrix. Run it with
 *
 *   -dll_append PREFIX/lib/libferrule_petsc.so -ksp_type ferrule
 */

#include <petscksp.h>

static PetscErrorCode assemble(Mat a) {
  const PetscInt side = 100, rows = side * side;
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatSetSizes(a, PETSC_DECIDE, PETSC_DECIDE, rows, rows));
  PetscCall(MatSeqAIJSetPreallocation(a, 5, NULL));
  PetscCall(MatMPIAIJSetPreallocation(a, 5, NULL, 4, NULL));
  PetscCall(MatGetOwnershipRange(a, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    /* PETSc skips a negative index. */
    const PetscInt i = row % side;
    const PetscInt columns[] = {row - side, i > 0 ? row - 1 : -1, row, i + 1 < side ? row + 1 : -1,
                                row + side < rows ? row + side : -1};
    const PetscScalar values[] = {-1, -1, 4, -1, -1};
    PetscCall(MatSetValues(a, 1, &row, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  char path[PETSC_MAX_PATH_LEN];
  PetscBool has_file;
  PetscViewer viewer;
  Mat a;
  Vec b, x;
  KSP ksp;
  PetscInt iterations;
  PetscReal residual;
  PetscLogDouble start, finish;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &a));
  PetscCall(MatSetFromOptions(a));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-f", path, sizeof path, &has_file));
  if (has_file) {
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &viewer));
    PetscCall(MatLoad(a, viewer));
    PetscCall(PetscViewerDestroy(&viewer));
  } else {
    PetscCall(assemble(a));
  }
  PetscCall(MatCreateVecs(a, &x, &b));
  PetscCall(VecSet(b, 1));

  PetscCall(PetscTime(&start));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(PetscTime(&finish));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(KSPGetResidualNorm(ksp, &residual));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d iterations, residual %.16E\n%.3f s\n",
                        (int)iterations, (double)residual, finish - start));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&a));
  PetscCall(PetscFinalize());
  return 0;
}
