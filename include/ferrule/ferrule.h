/* Ferrule's interface for C99. Link `ferrule::c`, which is libferrule_c.so.
 *
 * Every call returns a status, and `ferrule_message` then says what went wrong. A call copies what
 * it needs of your arrays, and has finished with them when it returns. An object keeps alive those
 * that it was made from, so they may be destroyed in any order. On several ranks, every call that
 * takes a handle is collective, and sizes and arrays are those of this rank's rows. */

#ifndef FERRULE_FERRULE_H
#define FERRULE_FERRULE_H

#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using,readability-identifier-naming,performance-enum-size,modernize-redundant-void-arg)
 */

typedef enum ferrule_status {
  FERRULE_OK = 0,
  FERRULE_NOT_CONVERGED = 1, /* x and the result have been set all the same. */
  FERRULE_BAD_HANDLE = 2,    /* It is null, has been destroyed, or is of another kind. */
  FERRULE_BAD_ARGUMENT = 3,
  FERRULE_NO_DEVICE = 4,
  FERRULE_OUT_OF_MEMORY = 5,
  FERRULE_FAILURE = 6 /* Of the device, of a kernel or of MPI. */
} ferrule_status;

/* A complex number is its real part and then its imaginary part, as in C, C++ and Fortran. */
typedef enum ferrule_number {
  FERRULE_DOUBLE = 0,
  FERRULE_FLOAT = 1,
  FERRULE_COMPLEX_DOUBLE = 2,
  FERRULE_COMPLEX_FLOAT = 3
} ferrule_number;

typedef enum ferrule_index { FERRULE_INT32 = 0, FERRULE_INT64 = 1 } ferrule_index;

/* Your own work on an array in the memory of the context's device must have finished. */
typedef enum ferrule_memory { FERRULE_HOST_MEMORY = 0, FERRULE_DEVICE_MEMORY = 1 } ferrule_memory;

typedef enum ferrule_orientation {
  FERRULE_PLAIN = 0,
  FERRULE_TRANSPOSED = 1,
  FERRULE_ADJOINT = 2
} ferrule_orientation;

/* How a matrix's arrays are stored. All zeros is double, 32 bits, from 0, on the host. */
typedef struct ferrule_format {
  ferrule_number number;
  ferrule_index index;
  int index_base; /* 0 or 1, for offsets and indices alike */
  ferrule_memory memory;
} ferrule_format;

/* How a solve went. The names are those of the manual, and last as long as the library. */
typedef struct ferrule_result {
  int64_t iterations;
  double residual; /* The 2-norm of b - A x, recomputed from x. */
  double relative_residual;
  double setup_seconds;
  double solve_seconds;
  const char* reason;
  const char* method;
  const char* precond;
  int converged;
} ferrule_result;

typedef struct ferrule_context_handle* ferrule_context;
typedef struct ferrule_matrix_handle* ferrule_matrix;
typedef struct ferrule_preconditioner_handle* ferrule_preconditioner;
typedef struct ferrule_solver_handle* ferrule_solver;

/* About this thread's latest call, and good until its next. It is empty after a success. */
const char* ferrule_message(void);

/* `device` is a name such as "host" or "cuda:1". Null takes the best one. */
ferrule_status ferrule_context_create(const char* device, ferrule_context* context);
/* For the ranks of a communicator, given as Fortran's handle on it, which is MPI_Comm_c2f's. */
ferrule_status ferrule_context_create_on_ranks(const int* communicator, const char* device,
                                               ferrule_context* context);
/* The name lasts as long as the context. */
ferrule_status ferrule_context_device(ferrule_context context, const char** name);
ferrule_status ferrule_context_destroy(ferrule_context context);

#ifdef MPI_VERSION
/* The same for C's handle. Include <mpi.h> first. */
static inline ferrule_status ferrule_context_create_mpi(MPI_Comm communicator, const char* device,
                                                        ferrule_context* context) {
  const int handle = MPI_Comm_c2f(communicator);
  return ferrule_context_create_on_ranks(&handle, device, context);
}
#endif

/* `offsets` has rows + 1 elements. On ranks, `cols` is this rank's share of the columns, which for
 * a square matrix equals `rows`, and the indices are global. A row's entries may come in any order,
 * and duplicates are summed. */
ferrule_status ferrule_matrix_from_csr(ferrule_context context, ferrule_format format, int64_t rows,
                                       int64_t cols, const void* offsets, const void* columns,
                                       const void* values, ferrule_matrix* matrix);
/* The same for a list of entries, which on ranks may be of any rows. */
ferrule_status ferrule_matrix_from_triplets(ferrule_context context, ferrule_format format,
                                            int64_t rows, int64_t cols, int64_t count,
                                            const void* row_indices, const void* column_indices,
                                            const void* values, ferrule_matrix* matrix);
/* New values, in the order of those that made it. A solver follows at its next solve, and reuses
 * its set-up. */
ferrule_status ferrule_matrix_set_values(ferrule_matrix matrix, ferrule_memory memory,
                                         const void* values);
/* y = A x */
ferrule_status ferrule_matrix_apply(ferrule_matrix matrix, ferrule_memory memory, const void* x,
                                    void* y);
ferrule_status ferrule_matrix_destroy(ferrule_matrix matrix);

/* These four give hints, from the host's memory, to solvers and preconditioners that are made
 * afterwards. */

/* Point after point, for each node or each unknown. */
ferrule_status ferrule_matrix_set_coordinates(ferrule_matrix matrix, int axes, int64_t points,
                                              const double* coordinates);
/* Vector after vector. */
ferrule_status ferrule_matrix_set_near_null_space(ferrule_matrix matrix, int count,
                                                  const void* vectors);
/* One for each row, always from 0. */
ferrule_status ferrule_matrix_set_fields(ferrule_matrix matrix, const int* fields);
ferrule_status ferrule_matrix_set_gradient(ferrule_matrix matrix, ferrule_matrix gradient);

/* For a method of your own. `options` is text such as "precond=amg amg.smoother.degree=3", or null.
 * It stays as it is when the matrix changes, until it is refreshed. */
ferrule_status ferrule_preconditioner_create(ferrule_matrix matrix, const char* options,
                                             ferrule_preconditioner* preconditioner);
ferrule_status ferrule_preconditioner_apply(ferrule_preconditioner preconditioner,
                                            ferrule_memory memory, const void* r, void* z);
ferrule_status ferrule_preconditioner_refresh(ferrule_preconditioner preconditioner);
ferrule_status ferrule_preconditioner_destroy(ferrule_preconditioner preconditioner);

/* `options` is text such as "rtol=1e-10 precond=direct", or null. */
ferrule_status ferrule_solver_create(ferrule_matrix matrix, const char* options,
                                     ferrule_solver* solver);
/* With a preconditioner that may be of another matrix, and that the solver never refreshes. */
ferrule_status ferrule_solver_create_preconditioned(ferrule_matrix matrix,
                                                    ferrule_preconditioner preconditioner,
                                                    const char* options, ferrule_solver* solver);
/* It keeps the set-up. */
ferrule_status ferrule_solver_set_tolerance(ferrule_solver solver, double rtol, double atol);
ferrule_status ferrule_solver_destroy(ferrule_solver solver);

/* Solves A x = b, starting from the x that it is given. `result` may be null. */
ferrule_status ferrule_solve(ferrule_solver solver, ferrule_memory memory, const void* b, void* x,
                             ferrule_result* result);
/* The same for several columns, which start `stride` elements apart in both b and x. `results` is
 * null, or has room for one for each. */
ferrule_status ferrule_solve_columns(ferrule_solver solver, ferrule_orientation orientation,
                                     ferrule_memory memory, int64_t columns, int64_t stride,
                                     const void* b, void* x, ferrule_result* results);

/* NOLINTEND(modernize-use-using,readability-identifier-naming,performance-enum-size,modernize-redundant-void-arg)
 */

#ifdef __cplusplus
}
#endif

#endif
