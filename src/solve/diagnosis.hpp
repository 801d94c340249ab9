#pragma once

#include "solve/problem.hpp"

namespace ferrule::detail {

// What a checked solve came across.
struct Findings {
  bool was_swamped = false;        // an iterate grew until rounding hid b
  bool has_no_null_space = false;  // though the user said so
  bool is_not_hermitian = false;   // as the method needs
  bool has_uneven_rows = false;    // the residual met the tolerance, but not with scaled rows
  bool is_at_precision = false;    // the backward error is as small as rounding leaves it
};

// The result's message. `m` is the user's preconditioner, if any. It is collective, and does no
// work on the device for a solve that converged or that merely reached a short limit.
template <class T>
std::string diagnose(Context& ctx, Problem<T>& problem, const std::optional<Operator<T>>& m,
                     const Vector<T>& b, const Vector<T>& x, const SolveResult& result,
                     const Findings& findings);

}  // namespace ferrule::detail
