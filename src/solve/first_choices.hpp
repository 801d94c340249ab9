#pragma once

// What the matrix suggests before any iteration. Each function is collective.

#include "precond/kind.hpp"
#include "solve/problem.hpp"

namespace ferrule::detail {

// From here, a few iterations with Jacobi would show nothing that the entries do not, and a method
// whose work is in proportion to the size comes before a factorisation.
inline constexpr Index fewest_large_rows = 200'000;
// Of a matrix that is factored unasked. Over several ranks, each would hold a copy.
inline constexpr Index most_gathered_entries = 50'000'000;

inline bool is_scalable(Precond precond) {
  return precond == Precond::amg || precond == Precond::schur || precond == Precond::ams;
}

// The scalable preconditioner that may suit a matrix, or none.
struct Outlook {
  Precond precond = Precond::none;
  bool is_good = false;
};

template <class T>
Outlook outlook_for(Context& ctx, Problem<T>& problem, const Hints<T>& hints);

// None, Jacobi, or for a large matrix, one whose outlook is good. Unless the method is free, that
// must be one that every method takes.
template <class T>
Precond choose_preconditioner(Context& ctx, Problem<T>& problem, const Hints<T>& hints,
                              bool is_method_free);

struct MethodChoice {
  std::vector<Method> methods;  // best first
  const char* why;
  int restart = 0;  // the least for GMRES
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
