// Conjugate gradients (Hestenes and Stiefel, 1952), for a definite A and M of either sign.

#include "krylov/cg_passes.hpp"
#include "krylov/quotient.hpp"
#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

// The recurrence's scalars, which stay on the device.
template <class T, class R = Real<T>>
struct Scalars {
  R rho;              // rᴴz
  R alpha;            // of the last step
  R first_curvature;  // pᴴAp of the first direction, whose sign all must have

  // α = ρ / pᴴAp
  FERRULE_INLINE R step_length(T curvature) const {
    return real(quotient_or_zero(T{rho}, curvature));
  }

  FERRULE_INLINE void end_step(T curvature, R r_squared, const StoppingTest& test) {
    if (first_curvature == 0) first_curvature = real(curvature);
    const bool is_definite = first_curvature > 0 ? real(curvature) > 0 : real(curvature) < 0;
    alpha = is_definite ? step_length(curvature) : 0;
    if (!is_definite) return test.progress.stop(Reason::indefinite, real(curvature));
    test.count_iteration(square_root(r_squared));
  }

  // β = rᴴz / ρ, and ρ = rᴴz
  FERRULE_INLINE R next_beta(R rz, Progress& progress) {
    if (!(rz > 0 ? rho >= 0 : rz < 0 && rho <= 0)) progress.stop(Reason::indefinite, rz);
    const R beta = rho == 0 ? 0 : rz / rho;
    rho = rz;
    return beta;
  }
};

template <Number T>
class Cg final : public KrylovMethod<T> {
 public:
  explicit Cg(Workspace<T>& work) : passes_(work) {}

  void start(Steps<T>& steps) override {
    passes_.reset(steps);         // e = p = 0
    passes_.precondition(steps);  // z = M·r, ρ = rᴴz and β = 0
  }

  void iterate(Steps<T>& steps, int /*k*/) override {
    passes_.update_direction(steps);  // p = z + β·p
    passes_.multiply(steps);          // q = A·p, and the curvature pᴴq
    passes_.take_step(steps);         // e += α·p and r −= α·q, and then `end_step`
    passes_.precondition(steps);      // z = M·r, and then `next_beta`
  }

  bool iterate_in_one_launch(Context& ctx, Index count) override {
    return passes_.iterate_in_one_launch(ctx, count);
  }
  void complete(Context& ctx) override { passes_.complete(ctx); }
  void preview(Context& ctx, Vector<T>& e) override { passes_.preview(ctx, e); }

 private:
  CgPasses<T, Scalars<T>> passes_;
};

}  // namespace

template <class T>
std::unique_ptr<KrylovMethod<T>> make_cg(Workspace<T>& work) {
  return std::make_unique<Cg<T>>(work);
}

#define INSTANTIATE(T) template std::unique_ptr<KrylovMethod<T>> make_cg(Workspace<T>&);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
