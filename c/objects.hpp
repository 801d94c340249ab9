#pragma once

// What stands behind the other handles, in any number type. Each call is within `Session::run`.

#include <ferrule/solve/solver.hpp>
#include <variant>

#include "indices.hpp"
#include "linalg/sparse/triplet_plan.hpp"

namespace ferrule::c {

template <template <class> class Of>
struct AnyNumber {
  std::shared_ptr<Session> session;
  // In the order of `ferrule_number`.
  std::variant<Of<double>, Of<float>, Of<Complex<double>>, Of<Complex<float>>> typed;
};

// Where a matrix's entries are, in the order of the user's values.
struct Places {
  std::shared_ptr<const detail::Pattern> pattern;
  std::shared_ptr<const detail::TripletPlan> plan;  // null if that is the pattern's order
  Index count;
};

Places places_of_csr(Session& session, const ferrule_format& format, Index rows, Index cols,
                     const void* offsets, const void* columns);
Places places_of_triplets(Session& session, const ferrule_format& format, Index rows, Index cols,
                          Index count, const void* row_indices, const void* column_indices);

template <class T>
class MatrixOf {
 public:
  MatrixOf(Session& session, Places places, ferrule_memory memory, const void* values);

  const SparseMatrix<T>& matrix() const { return matrix_; }
  void set_values(Session& session, ferrule_memory memory, const void* values);

  void set_coordinates(int axes, Index points, const double* coordinates);
  void set_near_null_space(Session& session, int count, const void* vectors);
  void set_fields(const int* fields);
  void set_gradient(const MatrixOf& gradient) { hints_.gradient = gradient.matrix(); }
  SystemHints<T> copy_hints(Context& ctx) const;

 private:
  Vector<T> entries_from(Session& session, ferrule_memory memory, const void* values) const;

  Places places_;
  SparseMatrix<T> matrix_;
  SystemHints<T> hints_;
};

template <class T>
using PreconditionerOf = ferrule::Preconditioner<T>;

template <class T>
struct SolverOf {
  ferrule::Solver<T> solver;
  Layout layout;
};

using Matrix = AnyNumber<MatrixOf>;
using Preconditioner = AnyNumber<PreconditionerOf>;
using Solver = AnyNumber<SolverOf>;

struct Columns {
  ferrule_memory memory;
  Index count;
  Index stride;
};

template <class T>
std::vector<SolveResult> solve_columns(Session& session, SolverOf<T>& solver,
                                       Orientation orientation, const Columns& columns,
                                       const void* b, void* x);

template <class T>
void apply_to_arrays(Session& session, const Operator<T>& a, ferrule_memory memory, const void* x,
                     void* y) {
  const Vector<T> input(a.column_layout(),
                        session.take<T>(memory, x, a.column_layout().local_size(), "the input"));
  Vector<T> output(a.row_layout());
  a.apply(session.ctx, input, output);
  session.give(output, memory, y, "the output");
}

}  // namespace ferrule::c
