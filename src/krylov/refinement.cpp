// Iterative refinement, which is Richardson's iteration with full steps.

#include <ferrule/parallel/for_each.hpp>
#include <ferrule/parallel/reduce.hpp>

#include "krylov/method.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// e += z and r −= A·z
template <class T>
struct TakeStep {
  using IsScalarCode = void;

  FERRULE_INLINE Real<T> operator()(Index i, Span<const T> z, Span<const T> a_z, Span<T> e,
                                    Span<T> r) const {
    e[i] += z[i];
    return abs_squared(r[i] -= a_z[i]);
  }
};

template <class T>
struct Weigh {
  using IsScalarCode = void;

  FERRULE_INLINE void operator()(Index i, Span<const T> weights, Span<const T> r, Span<T> z) const {
    z[i] = weighted(weights, i, r[i]);
  }
};

template <Number T>
class Refinement final : public KrylovMethod<T> {
 public:
  explicit Refinement(Workspace<T>& work) : work_(work), z_(work.layout), a_z_(work.layout) {}

  void start(Steps<T>& steps) override {
    steps.pass([this](Context& ctx) { fill(ctx, work_.e, 0); });
  }

  void iterate(Steps<T>& steps, int /*k*/) override {
    if (work_.m.map() != nullptr) {
      steps.apply(*work_.m.map(), work_.r, z_);
    } else {
      steps.pass([this](Context& ctx) {
        for_each(ctx, work_.pass("refinement: weigh", 1), work_.m.weights(), read(work_.r),
                 write(z_), Weigh<T>{});
      });
    }
    steps.apply(*work_.a, z_, a_z_);
    steps.pass([this](Context& ctx) {
      sum(ctx, work_.pass("refinement: step", 4), finish(CountIteration{}, work_.stopping_test()),
          read(z_), read(a_z_), update(work_.e), update(work_.r), TakeStep<T>{});
    });
  }

 private:
  Workspace<T>& work_;
  Vector<T> z_;
  Vector<T> a_z_;
};

}  // namespace

template <class T>
std::unique_ptr<KrylovMethod<T>> make_refinement(Workspace<T>& work) {
  return std::make_unique<Refinement<T>>(work);
}

#define INSTANTIATE(T) template std::unique_ptr<KrylovMethod<T>> make_refinement(Workspace<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
