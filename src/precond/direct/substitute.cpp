#include "linalg/number_types.hpp"
#include "precond/direct/substitution_stages.hpp"

namespace ferrule::detail {

template <class T>
void substitute(Context& ctx, const Factors<T>& factors, bool is_adjoint, const Access<const T>& b,
                Array<T>& x, Array<T>& work, Index first) {
  run_solve_stages<T>(ctx, factors, is_adjoint, 1, b, x, work, first);
}

#define INSTANTIATE(T)                                                                           \
  template void substitute(Context&, const Factors<T>&, bool, const Access<const T>&, Array<T>&, \
                           Array<T>&, Index);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
