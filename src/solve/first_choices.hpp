#pragma once

// What the matrix suggests before any iteration. Each function is collective.

#include "precond/kind.hpp"
#include "solve/problem.hpp"

namespace ferrule::detail {

enum class MultigridOutlook : std::uint8_t { none, doubtful, good };

// Over several ranks multigrid depends on the split, and so runs only when it is asked for.
template <class T>
MultigridOutlook outlook_for_multigrid(Context& ctx, Problem<T>& problem, int block_size,
                                       bool has_near_null_space);

// None, Jacobi, or for a large matrix that suits it, multigrid.
template <class T>
Precond choose_preconditioner(Context& ctx, Problem<T>& problem, int block_size,
                              bool has_near_null_space);

struct MethodChoice {
  std::vector<Method> methods;  // best first
  const char* why;
};

// `m` is the user's preconditioner, if any.
template <class T>
MethodChoice choose_methods(Context& ctx, Problem<T>& problem, Precond precond,
                            const std::optional<Operator<T>>& m);

// Whether it is `direct`, in either form.
template <class T>
bool is_factorisation(Precond precond, const std::optional<Operator<T>>& m) {
  const PreconditionerReport* report = m ? report_of(*m) : nullptr;
  return precond == Precond::direct || (report != nullptr && !report->factors.kind.empty());
}

}  // namespace ferrule::detail
