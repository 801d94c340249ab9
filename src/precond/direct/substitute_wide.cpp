#include "linalg/number_types.hpp"
#include "precond/direct/substitution_stages.hpp"

namespace ferrule::detail {

template <class T>
void substitute_wide(Context& ctx, const Factors<T>& factors, bool is_adjoint, int width,
                     const Array<T>& b, Array<T>& x, Array<T>& work) {
  run_solve_stages<Quad<T>>(ctx, factors, is_adjoint, width / quad_size, read_as<Quad<T>>(b), x,
                            work, 0);
}

#define INSTANTIATE(T)                                                                   \
  template void substitute_wide(Context&, const Factors<T>&, bool, int, const Array<T>&, \
                                Array<T>&, Array<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
