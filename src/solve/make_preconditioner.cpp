#include <ferrule/linalg/operator_algebra.hpp>
#include <ferrule/solve/solver.hpp>

#include "linalg/number_types.hpp"
#include "solve/first_choices.hpp"
#include "solve/options.hpp"

namespace ferrule {

template <class T>
Preconditioner<T> make_preconditioner(Context& ctx, const Operator<T>& a,
                                      const SolveOptions& options,
                                      detail::Given<SystemHints<T>> given) {
  return detail::on_ranks_of(a, [&] {
    detail::validate(options, false);
    detail::require_square("make_preconditioner", a);
    detail::Hints<T> hints{options.block_size};
    hints.set(a.row_layout(), std::move(given));
    Precond precond = options.precond;
    if (precond == Precond::automatic) {
      detail::Problem<T> problem(ctx, a, options, {});
      precond = choose_preconditioner(ctx, problem, hints, true);
    }
    if (precond == Precond::none) {
      return Preconditioner<T>(ctx, "none",
                               [layout = a.row_layout()](Context&) { return identity<T>(layout); });
    }
    const detail::PreconditionerKind& kind = detail::kind_of(precond);
    return detail::set_up_preconditioner(ctx, a, kind, kind.options_from(options.precond_options),
                                         std::move(hints));
  });
}

#define INSTANTIATE(T)                                                         \
  template Preconditioner<T> make_preconditioner(Context&, const Operator<T>&, \
                                                 const SolveOptions&, SystemHints<T>);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule
