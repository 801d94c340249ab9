// The functions of ferrule.h, which turn handles into objects and exceptions into statuses.

#ifdef FERRULE_C_WITH_MPI
#include <ferrule/mpi.hpp>
#endif

#include <atomic>

#include "handles.hpp"
#include "objects.hpp"
#include "solve/for_other_solvers.hpp"

namespace ferrule::c {
namespace {

thread_local std::string message;

// Never destroyed, since what is left in them may outlive MPI and the device's runtime.
auto& contexts = *new Handles<ferrule_context, Session>("context");
auto& matrices = *new Handles<ferrule_matrix, Matrix>("matrix");
auto& preconditioners = *new Handles<ferrule_preconditioner, Preconditioner>("preconditioner");
auto& solvers = *new Handles<ferrule_solver, Solver>("solver");

class NotConverged : public Error {
 public:
  using Error::Error;
};

template <class Kind>
bool is_a(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

ferrule_status status_of(const std::exception& error) {
  if (is_a<NotConverged>(error)) return FERRULE_NOT_CONVERGED;
  if (is_a<BadHandle>(error)) return FERRULE_BAD_HANDLE;
  if (is_a<UsageError>(error)) return FERRULE_BAD_ARGUMENT;
  if (is_a<DeviceNotFound>(error)) return FERRULE_NO_DEVICE;
  if (is_a<OutOfMemory>(error) || is_a<std::bad_alloc>(error)) return FERRULE_OUT_OF_MEMORY;
  return FERRULE_FAILURE;
}

template <class Call>
ferrule_status guarded(const Call& call) noexcept {
  try {
    call();
    message.clear();
    return FERRULE_OK;
  } catch (const std::exception& error) {
    message = error.what();
    return status_of(error);
  }
}

// Sets the handle to what make() returns, or to null.
template <class Handle, class Object, class Make>
ferrule_status create(Handles<Handle, Object>& handles, Handle* handle, const Make& make) {
  return guarded([&] {
    require_pointer(static_cast<const void*>(handle), "the place for the handle");
    *handle = nullptr;
    *handle = handles.add(make());
  });
}

// Calls use(session, the object in its number type).
template <template <class> class Of, class Use>
void run_on(AnyNumber<Of>& object, const Use& use) {
  object.session->run(
      [&] { std::visit([&](auto& typed) { use(*object.session, typed); }, object.typed); });
}

template <class Handle, class Object, class Use>
ferrule_status call_on(Handles<Handle, Object>& handles, Handle handle, const Use& use) {
  return guarded([&] { run_on(*handles.at(handle), use); });
}

// From make(session, the matrix in its number type).
template <class Object, class Make>
std::shared_ptr<Object> made_from(ferrule_matrix handle, const Make& make) {
  const std::shared_ptr<Matrix> matrix = matrices.at(handle);
  std::shared_ptr<Object> made;
  run_on(*matrix, [&](Session& session, const auto& typed) {
    made = std::make_shared<Object>(Object{matrix->session, make(session, typed)});
  });
  return made;
}

template <class Typed, template <class> class Of>
const Typed& alike(const Session& session, const AnyNumber<Of>& other, const char* name) {
  const Typed* typed = std::get_if<Typed>(&other.typed);
  if (typed != nullptr && other.session.get() == &session) return *typed;
  throw UsageError(name + std::string(" must have the matrix's context and number type"));
}

std::shared_ptr<Matrix> make_matrix(ferrule_context context, const ferrule_format& format,
                                    const void* values,
                                    const std::function<Places(Session&)>& find_places) {
  const std::shared_ptr<Session> session = contexts.at(context);
  std::shared_ptr<Matrix> made;
  const auto make = [&]<class T>(T /*zero*/) {
    made = std::make_shared<Matrix>(
        Matrix{session, MatrixOf<T>(*session, find_places(*session), format.memory, values)});
  };
  session->run([&] {
    require_between(format.number, FERRULE_DOUBLE, FERRULE_COMPLEX_FLOAT, "the format's number");
    if (format.number == FERRULE_DOUBLE) make(double{});
    if (format.number == FERRULE_FLOAT) make(float{});
    if (format.number == FERRULE_COMPLEX_DOUBLE) make(Complex<double>{});
    if (format.number == FERRULE_COMPLEX_FLOAT) make(Complex<float>{});
  });
  return made;
}

template <class T>
SolveOptions options_from(const char* text) {
  return parse_options(text != nullptr ? text : "", default_options<T>());
}

Communicator ranks_of([[maybe_unused]] int handle) {
#ifdef FERRULE_C_WITH_MPI
  int has_started = 0;
  int has_ended = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  if (has_started == 0 || has_ended != 0) throw UsageError("MPI is not running");
  MPI_Comm comm = MPI_Comm_f2c(handle);
  if (comm == MPI_Comm{} || comm == MPI_COMM_NULL)
    throw UsageError("the communicator is null or unknown");
  return mpi::communicator(comm);
#else
  throw UsageError("this build of Ferrule has no MPI");
#endif
}

void report(const std::vector<SolveResult>& all, ferrule_result* results) {
  for (std::size_t k = 0; results != nullptr && k < all.size(); ++k) {
    const SolveResult& result = all[k];
    results[k] = {result.iterations,        result.residual,           result.relative_residual,
                  result.setup_seconds,     result.solve_seconds,      to_string(result.reason),
                  to_string(result.method), to_string(result.precond), result.converged() ? 1 : 0};
  }
  for (const SolveResult& result : all) {
    if (!result.converged()) throw NotConverged(detail::describe_failure(result));
  }
}

}  // namespace

std::uintptr_t next_handle() {
  static std::atomic<std::uintptr_t> count{0};
  return ++count;
}

}  // namespace ferrule::c

using namespace ferrule::c;  // NOLINT(google-build-using-namespace)
namespace fr = ferrule;

const char* ferrule_message() { return message.c_str(); }

ferrule_status ferrule_context_create(const char* device, ferrule_context* context) {
  return create(contexts, context,
                [&] { return std::make_shared<Session>(fr::Communicator(), device); });
}

ferrule_status ferrule_context_create_on_ranks(const int* communicator, const char* device,
                                               ferrule_context* context) {
  return create(contexts, context, [&] {
    require_pointer(communicator, "the communicator");
    return std::make_shared<Session>(ranks_of(*communicator), device);
  });
}

ferrule_status ferrule_context_device(ferrule_context context, const char** name) {
  return guarded([&] {
    const std::shared_ptr<Session> session = contexts.at(context);
    require_pointer(static_cast<const void*>(name), "name");
    *name = session->device_name.c_str();
  });
}

ferrule_status ferrule_context_destroy(ferrule_context context) {
  return guarded([&] { contexts.take(context); });
}

ferrule_status ferrule_matrix_from_csr(ferrule_context context, ferrule_format format, int64_t rows,
                                       int64_t cols, const void* offsets, const void* columns,
                                       const void* values, ferrule_matrix* matrix) {
  return create(matrices, matrix, [&] {
    return make_matrix(context, format, values, [&](Session& session) {
      return places_of_csr(session, format, rows, cols, offsets, columns);
    });
  });
}

ferrule_status ferrule_matrix_from_triplets(ferrule_context context, ferrule_format format,
                                            int64_t rows, int64_t cols, int64_t count,
                                            const void* row_indices, const void* column_indices,
                                            const void* values, ferrule_matrix* matrix) {
  return create(matrices, matrix, [&] {
    return make_matrix(context, format, values, [&](Session& session) {
      return places_of_triplets(session, format, rows, cols, count, row_indices, column_indices);
    });
  });
}

ferrule_status ferrule_matrix_set_values(ferrule_matrix matrix, ferrule_memory memory,
                                         const void* values) {
  return call_on(matrices, matrix,
                 [&](Session& session, auto& a) { a.set_values(session, memory, values); });
}

ferrule_status ferrule_matrix_apply(ferrule_matrix matrix, ferrule_memory memory, const void* x,
                                    void* y) {
  return call_on(matrices, matrix, [&](Session& session, auto& a) {
    apply_to_arrays(session, a.matrix(), memory, x, y);
  });
}

ferrule_status ferrule_matrix_destroy(ferrule_matrix matrix) {
  return guarded([&] { matrices.take(matrix); });
}

ferrule_status ferrule_matrix_set_coordinates(ferrule_matrix matrix, int axes, int64_t points,
                                              const double* coordinates) {
  return call_on(matrices, matrix,
                 [&](Session&, auto& a) { a.set_coordinates(axes, points, coordinates); });
}

ferrule_status ferrule_matrix_set_near_null_space(ferrule_matrix matrix, int count,
                                                  const void* vectors) {
  return call_on(matrices, matrix, [&](Session& session, auto& a) {
    a.set_near_null_space(session, count, vectors);
  });
}

ferrule_status ferrule_matrix_set_fields(ferrule_matrix matrix, const int* fields) {
  return call_on(matrices, matrix, [&](Session&, auto& a) { a.set_fields(fields); });
}

ferrule_status ferrule_matrix_set_gradient(ferrule_matrix matrix, ferrule_matrix gradient) {
  return guarded([&] {
    const std::shared_ptr<Matrix> other = matrices.at(gradient);
    run_on(*matrices.at(matrix), [&]<class Typed>(Session& session, Typed& a) {
      a.set_gradient(alike<Typed>(session, *other, "the gradient"));
    });
  });
}

ferrule_status ferrule_preconditioner_create(ferrule_matrix matrix, const char* options,
                                             ferrule_preconditioner* preconditioner) {
  return create(preconditioners, preconditioner, [&] {
    return made_from<Preconditioner>(matrix, [&]<class T>(Session& session, const MatrixOf<T>& a) {
      return fr::detail::make_lone_preconditioner<T>(
          session.ctx, a.matrix(), options_from<T>(options), a.copy_hints(session.ctx));
    });
  });
}

ferrule_status ferrule_preconditioner_apply(ferrule_preconditioner preconditioner,
                                            ferrule_memory memory, const void* r, void* z) {
  return call_on(preconditioners, preconditioner,
                 [&](Session& session, auto& m) { apply_to_arrays(session, m, memory, r, z); });
}

ferrule_status ferrule_preconditioner_refresh(ferrule_preconditioner preconditioner) {
  return call_on(preconditioners, preconditioner,
                 [](Session& session, auto& m) { m.refresh(session.ctx); });
}

ferrule_status ferrule_preconditioner_destroy(ferrule_preconditioner preconditioner) {
  return guarded([&] { preconditioners.take(preconditioner); });
}

ferrule_status ferrule_solver_create(ferrule_matrix matrix, const char* options,
                                     ferrule_solver* solver) {
  return create(solvers, solver, [&] {
    return made_from<Solver>(matrix, [&]<class T>(Session& session, const MatrixOf<T>& a) {
      SolverOf<T> made{fr::Solver<T>(a.matrix(), options_from<T>(options)),
                       a.matrix().row_layout()};
      made.solver.set_hints(a.copy_hints(session.ctx));
      return made;
    });
  });
}

ferrule_status ferrule_solver_create_preconditioned(ferrule_matrix matrix,
                                                    ferrule_preconditioner preconditioner,
                                                    const char* options, ferrule_solver* solver) {
  return create(solvers, solver, [&] {
    const std::shared_ptr<Preconditioner> other = preconditioners.at(preconditioner);
    return made_from<Solver>(matrix, [&]<class T>(Session& session, const MatrixOf<T>& a) {
      const auto& m = alike<PreconditionerOf<T>>(session, *other, "the preconditioner");
      return SolverOf<T>{fr::Solver<T>(a.matrix(), m, options_from<T>(options)),
                         a.matrix().row_layout()};
    });
  });
}

ferrule_status ferrule_solver_set_tolerance(ferrule_solver solver, double rtol, double atol) {
  return call_on(solvers, solver,
                 [&](Session&, auto& typed) { typed.solver.set_tolerance(rtol, atol); });
}

ferrule_status ferrule_solver_destroy(ferrule_solver solver) {
  return guarded([&] { solvers.take(solver); });
}

ferrule_status ferrule_solve(ferrule_solver solver, ferrule_memory memory, const void* b, void* x,
                             ferrule_result* result) {
  return ferrule_solve_columns(solver, FERRULE_PLAIN, memory, 1, 0, b, x, result);
}

ferrule_status ferrule_solve_columns(ferrule_solver solver, ferrule_orientation orientation,
                                     ferrule_memory memory, int64_t columns, int64_t stride,
                                     const void* b, void* x, ferrule_result* results) {
  return guarded([&] {
    std::vector<fr::SolveResult> all;
    run_on(*solvers.at(solver), [&](Session& session, auto& typed) {
      require_between(orientation, FERRULE_PLAIN, FERRULE_ADJOINT, "the orientation");
      all = solve_columns(session, typed, static_cast<fr::Orientation>(orientation),
                          {memory, columns, stride}, b, x);
    });
    report(all, results);
  });
}
