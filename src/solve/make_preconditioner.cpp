#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/solve/solver.hpp>

#include "linalg/number_types.hpp"
#include "solve/first_choices.hpp"
#include "solve/options.hpp"

namespace ferrule {

template <class T>
Preconditioner<T> make_preconditioner(Context& ctx, const Operator<T>& a,
                                      const SolveOptions& options,
                                      detail::Given<std::vector<Vector<T>>> near_null_space) {
  return detail::on_ranks_of(a, [&] {
    detail::validate(options, false);
    detail::require_square("make_preconditioner", a);
    Precond precond = options.precond;
    if (precond == Precond::automatic) {
      detail::Problem<T> problem(ctx, a, options);
      precond = choose_preconditioner(ctx, problem, options.block_size, !near_null_space.empty());
    }
    if (precond == Precond::none) {
      return Preconditioner<T>(ctx, "none",
                               [layout = a.row_layout()](Context&) { return identity<T>(layout); });
    }
    const detail::PreconditionerKind& kind = detail::kind_of(precond);
    return detail::set_up_preconditioner(ctx, a, kind, kind.options_from(options.precond_options),
                                         options.block_size, std::move(near_null_space));
  });
}

#define INSTANTIATE(T)                                                         \
  template Preconditioner<T> make_preconditioner(Context&, const Operator<T>&, \
                                                 const SolveOptions&, std::vector<Vector<T>>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
