#pragma once

// What the interfaces to C and to PETSc share.

#include <ferrule/solve/solver.hpp>

namespace ferrule::detail {

// For another library's method, which neither moves on to a stronger preconditioner nor checks its
// answer. So `automatic` is the strongest that is affordable, and it works in full precision unless
// the options say otherwise.
template <class T>
Preconditioner<T> make_lone_preconditioner(Context& ctx, const Operator<T>& a, SolveOptions options,
                                           SystemHints<T> hints);

template <class T>
SystemHints<T> clone_hints(Context& ctx, const SystemHints<T>& hints);

// The coordinates come point after point.
std::vector<Vector<double>> split_into_axes(const Layout& points, int axes,
                                            const double* coordinates);

std::string describe_failure(const SolveResult& result);

}  // namespace ferrule::detail
