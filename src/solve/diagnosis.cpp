#include "solve/diagnosis.hpp"

#include "linalg/number_types.hpp"
#include "linalg/sparse/triplet_plan.hpp"
#include "runtime/format_text.hpp"
#include "solve/first_row.hpp"

namespace ferrule::detail {
namespace {

// Past this many iterations, a matrix that was given as its own preconditioner is worth a word.
constexpr Index slow_iterations = 50;

std::string place(const char* kind, Index index) {
  return format_text("{} {} (counted from 0)", kind, index);
}

template <class T>
std::string find_not_finite(Context& ctx, const SparseMap<T>* a, const Vector<T>& b,
                            const Vector<T>& x) {
  const char* name = "A";
  Index row = a != nullptr ? first_row_not_finite(ctx, *a) : no_index;
  for (const auto& [vector, its_name] : {std::pair{&b, "b"}, {&x, "the first x"}}) {
    if (row != no_index) break;
    row = first_not_finite(ctx, *vector);
    name = its_name;
  }
  if (row == no_index) return "";
  return format_text("{} of {} holds NaN or infinity", place("row", row), name);
}

template <class T>
std::string find_empty_line(Context& ctx, Problem<T>& problem) {
  const SparseMap<T>* a = problem.given().as_sparse();
  if (a == nullptr) return "";
  // Either would leave a zero on the diagonal.
  const Both<Index> signs = problem.summary()->signs;
  if (signs.first + signs.second == problem.rows()) return "";
  const char* kind = "row";
  Index index = first_empty_row(ctx, *a);
  if (index == no_index) {
    const SparseMatrix<T> transpose =
        matrix_from_plan(ctx, *plan_distributed_transpose(ctx, *a->pattern()), a->values());
    kind = "column";
    index = first_empty_row(ctx, sparse_of(transpose));
  }
  if (index == no_index) return "";
  return format_text("{} of A is empty, so A is singular", place(kind, index));
}

template <class T>
std::string explain_failure(Context& ctx, Problem<T>& problem, const Vector<T>& b,
                            const Vector<T>& x, const SolveResult& result,
                            const Findings& findings) {
  const SolveOptions& options = result.options;
  if (findings.has_no_null_space)
    return "constant_null_space is set, but A*1 is not zero: the constants are no null space of A";
  if (result.reason == Reason::inconsistent) {
    return "A*1 = 0, and b does not sum to zero, so there is no solution; x has the least residual";
  }
  const SparseMap<T>* matrix = problem.given().as_sparse();
  if (result.reason == Reason::not_finite) {
    if (std::string found = find_not_finite(ctx, matrix, b, x); !found.empty()) return found;
  }
  // A user who runs a few iterations again and again should not pay for a search.
  const bool may_search = result.reason != Reason::iteration_limit ||
                          result.iterations >= smaller<Index>(problem.rows(), 10'000);
  if (may_search) {
    if (std::string found = find_empty_line(ctx, problem); !found.empty()) return found;
  }
  if ((result.method == Method::cg || result.method == Method::minres) &&
      (findings.is_not_hermitian ||
       (may_search && matrix != nullptr && !problem.is_hermitian(ctx)))) {
    const bool is_a = matrix != nullptr && !problem.is_hermitian(ctx);
    return format_text("{} is not symmetric (Hermitian), as {} needs: try gmres, or method auto",
                       is_a                           ? "A"
                       : problem.is_known_hermitian() ? "the preconditioner"
                                                      : "A or the preconditioner",
                       to_string(result.method));
  }
  if (findings.was_swamped) {
    return "x grew until rounding in A*x swamped b: A is singular to this precision, and b is not "
           "in its range";
  }
  if (findings.has_uneven_rows) {
    return format_text(
        "a few large rows hide the rest: with each row scaled by its largest entry, the relative "
        "residual is over row_scaled_factor = {} times the tolerance",
        options.row_scaled_factor);
  }
  if (problem.has_balanced_rows() && !options.constant_null_space)
    return "A*1 = 0, so A is singular, and b may not be in its range";
  if (findings.is_at_precision) {
    const bool is_x_huge = result.relative_residual > (Limits<Real<T>>::single ? 1e-2 : 1e-5);
    return format_text(
        "x is as good as {} precision allows: its backward error is {:.1e}, so try rtol = {:.0e}{}",
        Limits<Real<T>>::single ? "single" : "double", result.backward_error,
        4 * result.relative_residual,
        is_x_huge ? "; but x is so large that A may be singular, with b outside its range" : "");
  }
  if (Limits<Real<T>>::single && result.reason == Reason::stagnation && options.rtol < 1e-5)
    return format_text("single precision seldom reaches rtol = {}: try 1e-5", options.rtol);
  return "";
}

}  // namespace

template <class T>
std::string diagnose(Context& ctx, Problem<T>& problem, const std::optional<Operator<T>>& m,
                     const Vector<T>& b, const Vector<T>& x, const SolveResult& result,
                     const Findings& findings) {
  const bool has_failed = !result.converged() && result.reason != Reason::stopped;
  std::string message = has_failed ? explain_failure(ctx, problem, b, x, result, findings) : "";
  if (result.factors.unmatched_row >= 0) {
    message += format_text("{}A is structurally singular: no column is left for {}",
                           message.empty() ? "" : "; ", place("row", result.factors.unmatched_row));
  }
  if (m && map_of(*m).as_sparse() != nullptr &&
      (has_failed || result.iterations > slow_iterations || &map_of(*m) == &problem.given())) {
    message += message.empty() ? "" : "; ";
    message +=
        "the matrix given as the preconditioner is applied as an approximate inverse: to build one "
        "from it, pass it to a factory (such as jacobi, amg, ilu or direct)";
  }
  return message;
}

#define INSTANTIATE(T)                                                                    \
  template std::string diagnose(Context&, Problem<T>&, const std::optional<Operator<T>>&, \
                                const Vector<T>&, const Vector<T>&, const SolveResult&,   \
                                const Findings&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
