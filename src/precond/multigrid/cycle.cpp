#include "precond/multigrid/cycle.hpp"

#include "linalg/number_types.hpp"
#include "linalg/product_update.hpp"

namespace ferrule::detail {
namespace {

template <Number T>
class WideCycle final : public LinearMap<T> {
 public:
  WideCycle(const Layout& layout, std::vector<CycleLevel<T>> levels, bool is_hermitian)
      : LinearMap<T>(layout, layout), levels_(std::move(levels)), is_hermitian_(is_hermitian) {}

  void apply(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    run_cycle<T>(ctx, levels_, r, z, false);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& r, Vector<T>& z) override {
    run_cycle<T>(ctx, levels_, r, z, !is_hermitian_);
  }
  OperatorTraits declared_traits() const override { return {.recordable = true}; }

 private:
  std::vector<CycleLevel<T>> levels_;
  bool is_hermitian_;
};

}  // namespace

template <Number T>
void CycleLevel<T>::set_transfers(const Operator<T>& down, const Operator<T>& up) {
  restrictor = down;
  prolongator = up;
  coarse_r = Vector<T>(down.rows());
  coarse_z = Vector<T>(down.rows());
}

// The restrictor is the prolongator's adjoint, and one smoother serves before and after. So the
// adjoint is the same cycle on the adjoint of each level.
template <class T>
void run_cycle(Context& ctx, std::span<CycleLevel<T>> levels, const Vector<T>& r, Vector<T>& z,
               bool is_adjoint) {
  CycleLevel<T>& level = levels.front();
  if (level.inverse) {
    LinearMap<T>& inverse = map_of(*level.inverse);
    return is_adjoint ? inverse.apply_adjoint(ctx, r, z) : inverse.apply(ctx, r, z);
  }
  Chebyshev<T>& smoother = is_adjoint ? level.smoother->for_adjoint(ctx) : *level.smoother;
  smoother.apply(ctx, r, z);
  if (level.restrictor && level.prolongator) {
    map_of(*level.restrictor).apply(ctx, smoother.residual(ctx, r, z), level.coarse_r);
    run_cycle(ctx, levels.subspan(1), level.coarse_r, level.coarse_z, is_adjoint);
    Vector<T> unused;  // a matrix in one process fuses the update
    map_of(*level.prolongator)
        .apply_update(ctx, level.coarse_z, z, {.kind = UpdateKind::add}, unused);
  }
  smoother.improve(ctx, r, z);
}

template <class T>
Operator<T> wide_cycle(Context& ctx, std::span<CycleLevel<T>> levels, Index rows, int width,
                       bool is_hermitian) {
  const auto widened = [&](const std::optional<Operator<T>>& part) {
    return part ? map_of(*part).widened(ctx, width) : std::nullopt;
  };
  std::vector<CycleLevel<T>> wide;
  for (const CycleLevel<T>& level : levels) {
    wide.push_back(
        {widened(level.inverse), level.smoother ? level.smoother->for_width(ctx, width) : nullptr});
    const auto down = widened(level.restrictor);
    const auto up = widened(level.prolongator);
    if (down && up) wide.back().set_transfers(*down, *up);
  }
  return make_operator<WideCycle<T>>(Layout(rows * width), std::move(wide), is_hermitian);
}

#define INSTANTIATE(T)                                                                             \
  template struct CycleLevel<T>;                                                                   \
  template void run_cycle(Context&, std::span<CycleLevel<T>>, const Vector<T>&, Vector<T>&, bool); \
  template Operator<T> wide_cycle(Context&, std::span<CycleLevel<T>>, Index, int, bool);
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
