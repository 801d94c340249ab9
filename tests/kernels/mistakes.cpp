// Each value of MISTAKE picks a kernel that an accelerator's compiler must refuse.

#include <ferrule/parallel.hpp>
#include <vector>

namespace fr = ferrule;
using Span = fr::Span<double>;

struct Unmarked {
  void operator()(fr::Index i, Span x) const { x[i] = 1; }
  void operator()(fr::Index j, fr::Index i, Span x, Span /*y*/) const { x[i + j] = 1; }
};

inline double unmarked_helper(double x) { return 2 * x; }

void launch(fr::Context& ctx, fr::Array<double>& a, [[maybe_unused]] fr::Scalar<double>& scalar) {
#if MISTAKE == 1
  fr::for_each(ctx, 3, write(a), Unmarked{});
#elif MISTAKE == 2
  fr::for_each(ctx, fr::Box(2, 2), write(a), write(a), Unmarked{});
#elif MISTAKE == 3
  fr::for_each(
      ctx, 3, update(a), FERRULE_LAMBDA(fr::Index i, Span x) { x[i] = unmarked_helper(x[i]); });
#elif MISTAKE == 4
  const std::vector<double> table(3);
  fr::for_each(ctx, 3, write(a), FERRULE_LAMBDA(fr::Index i, Span x) { x[i] = table[i]; });
#elif MISTAKE == 5
  fr::for_each(ctx, 1, update(scalar), FERRULE_LAMBDA(fr::Index, double x) { x += 1; });
#elif MISTAKE == 6
  fr::for_each(ctx, 3, write(a), FERRULE_LAMBDA(fr::Index i, auto x) { x[i] = 1; });
#elif MISTAKE == 7
  fr::for_each(ctx, 3, write(a), [](fr::Index i, Span x) { x[i] = 1; });
#else
  fr::for_each(ctx, 3, write(a), FERRULE_LAMBDA(fr::Index i, Span x) { x[i] = 1; });
#endif
}
