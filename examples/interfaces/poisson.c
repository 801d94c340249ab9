/* Poisson's equation on a square, from CSR arrays. */

#include <ferrule/ferrule.h>
#include <stdio.h>
#include <stdlib.h>

enum { side = 100, rows = side * side };

static void check(ferrule_status status) {
  if (status == FERRULE_OK) return;
  fprintf(stderr, "%s\n", ferrule_message());
  exit(1);
}

int main(void) {
  static int offsets[rows + 1], columns[5 * rows];
  static double values[5 * rows], b[rows], x[rows];
  int count = 0;
  for (int row = 0; row < rows; ++row) {
    const int i = row % side;
    const int stencil[] = {row - side, i > 0 ? row - 1 : -1, row, i + 1 < side ? row + 1 : -1,
                           row + side};
    for (int k = 0; k < 5; ++k) {
      if (stencil[k] < 0 || stencil[k] >= rows) continue;
      columns[count] = stencil[k];
      values[count++] = stencil[k] == row ? 4 : -1;
    }
    offsets[row + 1] = count;
    b[row] = 1;
  }

  ferrule_context context;
  ferrule_matrix a;
  ferrule_solver solver;
  ferrule_result result;
  const ferrule_format format = {FERRULE_DOUBLE, FERRULE_INT32, 0, FERRULE_HOST_MEMORY};
  check(ferrule_context_create(NULL, &context));
  check(ferrule_matrix_from_csr(context, format, rows, rows, offsets, columns, values, &a));
  check(ferrule_solver_create(a, "precond=amg", &solver));
  check(ferrule_solve(solver, FERRULE_HOST_MEMORY, b, x, &result));
  printf("%d iterations, residual %.16E\n", (int)result.iterations, result.residual);

  check(ferrule_solver_destroy(solver));
  check(ferrule_matrix_destroy(a));
  check(ferrule_context_destroy(context));
  return 0;
}
