#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "native.hpp"

namespace native {
namespace {

template <class T>
using SolverOf = fr::Solver<T>;

struct Solver {
  ForAnyNumber<SolverOf> any;
  bool shows_history;  // or keeps it only for the picture
};

nb::dict as_fields(fr::SolveResult result, bool shows_history) {
  result.options.keep_history = shows_history;
  nb::list attempts;
  nb::list steps;
  for (std::size_t k = 0; k < result.attempts.size(); ++k) {
    const fr::Attempt& attempt = result.attempts[k];
    const fr::AttemptChoice& choice = result.choices[k];
    attempts.append(
        nb::make_tuple(to_string(attempt.method), to_string(attempt.reason), attempt.iterations));
    steps.append(std::string(to_string(attempt.method)) + " with " + to_string(choice.precond) +
                 (choice.why.empty() ? "" : ": ") + choice.why);
  }
  nb::dict fields;
  fields["converged"] = result.converged();
  fields["reason"] = to_string(result.reason);
  fields["iterations"] = result.iterations;
  fields["residual"] = result.residual;
  fields["relative_residual"] = result.relative_residual;
  fields["method"] = to_string(result.method);
  fields["precond"] = to_string(result.precond);
  fields["setup_seconds"] = result.setup_seconds;
  fields["solve_seconds"] = result.solve_seconds;
  fields["attempts"] = attempts;
  fields["history"] = shows_history ? result.history : std::vector<double>();
  fields["levels"] = as_list(result.levels);
  fields["message"] = result.message;
  fields["steps"] = nb::tuple(steps);
  fields["backward_error"] = result.backward_error;
  fields["factors"] = as_dict(result.factors);
  fields["_options"] = nb::cast(result.options, nb::rv_policy::copy);
  fields["_picture"] = nb::cast(std::move(result));
  return fields;
}

Solver make_solver(const Operator& a, const Operator* preconditioner, fr::SolveOptions options,
                   const Hints& hints, bool draws) {
  const bool shows_history = std::exchange(options.keep_history, options.keep_history || draws);
  return with_held(a.any, [&]<class T>(const fr::Operator<T>& typed) {
    auto solver = preconditioner != nullptr ? fr::Solver<T>(typed, preconditioner->as<T>(), options)
                                            : fr::Solver<T>(typed, options);
    solver.set_hints(take<T>(hints));
    return Solver{share(std::move(solver)), shows_history};
  });
}

// It empties the vectors of b, and if it throws, those of x.
nb::list solve(const Solver& self, const Context& ctx, const std::vector<Vector>& b,
               const std::vector<Vector>& x, int orientation) {
  const std::vector<fr::SolveResult> results = run([&] {
    return with_held(self.any, [&]<class T>(fr::Solver<T>& solver) {
      const fr::MultiVector<T> all_b(take<T>(b));
      fr::MultiVector<T> all_x(take<T>(x));
      auto each = solver.solve_columns(*ctx.shared, all_b, all_x,
                                       static_cast<fr::Orientation>(orientation));
      for (Index k = 0; k < all_x.cols(); ++k) x[k].as<T>() = std::move(all_x[k]);
      ctx.shared->synchronize();
      return each;
    });
  });
  nb::list all;
  for (const fr::SolveResult& result : results) all.append(as_fields(result, self.shows_history));
  return all;
}

void set_tolerance(const Solver& self, double rtol, double atol) {
  with_held(self.any, [&](auto& solver) { solver.set_tolerance(rtol, atol); });
}

Vector current_solution(const Solver& self, const Context& ctx) {
  return run([&] {
    return with_held(self.any, [&](const auto& solver) {
      return Vector{share(solver.current_solution(*ctx.shared))};
    });
  });
}

}  // namespace

void bind_solver(nb::module_& module) {
  nb::class_<fr::SolveResult>(module, "Picture").def("svg", [](const fr::SolveResult& self) {
    return fr::plot_as_svg(self);
  });
  nb::class_<Solver>(module, "Solver")
      .def_static("make", make_solver, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("set_tolerance", set_tolerance)
      .def("solve", solve)
      .def("current_solution", current_solution);
}

}  // namespace native
